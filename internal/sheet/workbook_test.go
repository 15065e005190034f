package sheet

import (
	"archive/zip"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"flashsale/internal/sale"
	"flashsale/internal/testenv"
	"flashsale/internal/testenv/property"
)

func inline(text string) string { return `<c t="inlineStr"><is><t>` + text + `</t></is></c>` }

func page(name string, rows ...string) testenv.Worksheet {
	return testenv.Worksheet{Name: name, Content: slices.Values([]string{"<sheetData><row>", strings.Join(rows, "</row><row>"), "</row></sheetData>"})}
}

func packed(t *testing.T, book testenv.Workbook) string {
	t.Helper()
	var file strings.Builder
	if err := book.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestWorkbookCells(t *testing.T) {
	shows := map[string]func(sale.SkuEdit) string{"id": idOf, "name": nameOf, "price": priceOf, "total": totalOf, "ends_at": endOf}
	for _, c := range []struct{ column, cell, format, settings, want string }{
		{"price", `<c><v>19.989999999999998</v></c>`, "", "", "19.99"},
		{"price", `<c s="1"><v>1234</v></c>`, `#,##0.00\ [$€-407];[Red]"minus"`, "", "1234.00"},
		{"price", `<c s="1"><v>1.234</v></c>`, "0.00", "", "!rounding"},
		{"price", `<c><f>B1*2</f><v>5</v></c>`, "", "", "5.00"},
		{"price", `<c><f>B1*2</f><v/></c>`, "", "", "!not been calculated"},
		{"price", `<c><f>B1*2</f><v>0</v></c>`, "", `<calcPr fullCalcOnLoad="1"/>`, "!not been calculated"},
		{"price", `<c s="1"><v>47745</v></c>`, "d. mmm", "", "!turned this into a date"},
		{"price", `<c s="1"><v>0.2</v></c>`, "0%", "", "!percentage"},
		{"total", `<c><v>1E+3</v></c>`, "", "", "1000"},
		{"total", `<c s="1"><v>0.00694</v></c>`, "[mm]:ss", "", "!duration"},
		{"id", `<c><v>1234567890123</v></c>`, "", "", "1234567890123"},
		{"id", `<c s="1"><v>17</v></c>`, "0000", "", "0017"},
		{"id", `<c s="1"><v>17</v></c>`, `"SKU-"000`, "", "!format shows"},
		{"id", `<c><v>1.23456789012345E+17</v></c>`, "", "", "!damage"},
		{"id", `<c s="1"><v>47543</v></c>`, "d-mmm", "", "!turned this into a date"},
		{"name", `<c t="s"><v>0</v></c>`, "", "", "限定 品"},
		{"name", `<c t="s"><v>1</v></c>`, "", "", "!damaged"},
		{"name", `<c t="str"><f>A1</f><v>A_x000D_B _x005F_x0041_</v></c>`, "", "", "A B _x0041_"},
		{"name", `<c t="e"><f>X()</f><v>#N/A</v></c>`, "", "", "!#N/A"},
		{"ends_at", `<c s="1"><v>47514.374999999</v></c>`, "m/d/yy h:mm", "", "2030-01-31T09:00:00Z"},
		{"ends_at", `<c s="1"><v>46052.375</v></c>`, "m/d/yy h:mm", `<workbookPr date1904="true"/>`, "2030-01-31T09:00:00Z"},
		{"ends_at", `<c s="1"><v>47514</v></c>`, "[$-F800]dddd, mmmm dd, yyyy", "", "2030-02-01T00:00:00Z"},
		{"ends_at", `<c s="1"><v>47514</v></c>`, "yyyy-mm-dd hh:mm", "", "2030-01-31T00:00:00Z"},
		{"ends_at", `<c t="d"><v>2030-01-31T09:00:00</v></c>`, "", "", "2030-01-31T09:00:00Z"},
		{"ends_at", `<c><v>47514</v></c>`, "", "", "!This is a number"},
	} {
		heading, other := "id", "a"
		if c.column == "id" {
			heading, other = "name", "Shoe"
		}
		file := packed(t, testenv.Workbook{
			Settings: c.settings, Formats: []string{c.format},
			Strings: slices.Values([]string{`<r><t>限定</t></r><r><t> 品</t></r><rPh><t>ゲンテイ</t></rPh>`}),
			Sheets:  []testenv.Worksheet{page("SKUs", inline(heading)+inline(c.column), inline(other)+c.cell)},
		})
		read(file, "USD", ReadOptions{Zone: time.UTC}).expect(t, c.cell, c.want, shows[c.column])
	}
}

func TestWorkbookSheets(t *testing.T) {
	skus := func(name string) testenv.Worksheet {
		return page(name, inline("A title"), inline("id")+inline("name"), inline("a")+inline(name))
	}
	hidden := skus("Old")
	hidden.State = "hidden"
	one := packed(t, testenv.Workbook{Sheets: []testenv.Worksheet{page("Notes", inline("Read me")), hidden, skus("New")}})
	read(one, "USD", ReadOptions{}).expect(t, "one visible list", "New", nameOf)
	two := packed(t, testenv.Workbook{Sheets: []testenv.Worksheet{skus("May"), skus("June")}})
	read(two, "USD", ReadOptions{}).expect(t, "two lists", "!--sheet", nil)
	read(two, "USD", ReadOptions{Sheet: "june"}).expect(t, "a chosen list", "June", nameOf)
	read(two, "USD", ReadOptions{Sheet: "July"}).expect(t, "a missing list", `!"May" "June"`, nil)
}

func TestHiddenRowsAndMergedCellsCount(t *testing.T) {
	got := read(packed(t, testenv.Workbook{Sheets: []testenv.Worksheet{{Name: "SKUs", Content: slices.Values([]string{
		`<sheetData><row r="2">`, inline("id"), `<c r="C2" t="inlineStr"><is><t>price</t></is></c></row>`,
		`<row r="4">`, inline("a"), `<c r="C4"><v>5</v></c></row><row r="5" hidden="1">`, inline("b"), `</row>`,
		`</sheetData><mergeCells><mergeCell ref="C4:C5"/></mergeCells>`,
	})}}}), "USD", ReadOptions{})
	got.expect(t, "a merged price", "5.00", priceOf)
	if len(got.edits) != 2 || !strings.Contains(got.notes, "Hidden rows count like any other: row 5") {
		t.Errorf("%+v", got)
	}
}

func TestBrokenAndOversizedWorkbooksAreRefused(t *testing.T) {
	header := inline("id") + inline("description")
	whole := packed(t, testenv.Workbook{Sheets: []testenv.Worksheet{page("SKUs", header, inline("a")+inline("b"))}})
	read(whole[:len(whole)/2], "USD", ReadOptions{}).expect(t, "half a file", "!damaged", nil)

	brokenOff := testenv.Worksheet{Name: "SKUs", Content: slices.Values([]string{"<sheetData><row>", header, "</row><row>", inline("a")})}
	read(packed(t, testenv.Workbook{Sheets: []testenv.Worksheet{brokenOff}}), "USD", ReadOptions{}).expect(t, "half a sheet", "!damaged", nil)

	var bomb strings.Builder
	archive := zip.NewWriter(&bomb)
	if _, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", UncompressedSize64: 2 << 30}); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	read(bomb.String(), "USD", ReadOptions{}).expect(t, "a stated 2 GiB", "!unpacks", nil)

	rows := []string{header}
	for i := range 300 {
		rows = append(rows, inline(fmt.Sprint(i))+`<c t="s"><v>0</v></c>`)
	}
	echo := testenv.Workbook{Strings: slices.Values([]string{"<t>" + strings.Repeat("x", 1<<20) + "</t>"}), Sheets: []testenv.Worksheet{page("SKUs", rows...)}}
	read(packed(t, echo), "USD", ReadOptions{}).expect(t, "one long text in each row", "!larger than", nil)
}

func TestAnyCellsAreReadOrRefused(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		cells := rapid.SliceOfN(rapid.StringMatching(`[0-9]{0,4}[-.,/:eE+="#$€ ']{0,3}[0-9]{0,3}[-.,/:T]?[0-9]{0,2}`), len(columns)-1, len(columns)-1).Draw(t, "cells")
		heading, _, _ := strings.Cut(Template, "\n")
		got := read(strings.ReplaceAll(heading, ",", "\t")+"\na\t"+strings.Join(cells, "\t")+"\n", "USD", ReadOptions{Zone: time.UTC})
		if len(got.edits) != 1 && got.refusal == "" {
			t.Fatal("the row has vanished")
		}
	})
}
