package sheet

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"flashsale/internal/catalog"
	"flashsale/internal/sale"
)

// reading is a file's edits to SKUs that are priced in some currency, and all that was said about it.
type reading struct {
	edits []sale.SkuEdit
	// refusal is empty if the file is sound.
	refusal, notes string
}

func read(file, currency string, options ReadOptions) (r reading) {
	s, err := Read(strings.NewReader(file), options)
	if err != nil {
		return reading{refusal: err.Error()}
	}
	var problems []catalog.Problem
	for i, id := range s.ids {
		old := &sale.Sku{ID: id, Price: sale.Money{CurrencyCode: currency}}
		edit, faults := s.edit(i, old)
		if len(faults) == 0 {
			_, faults = edit.Apply(old)
		}
		for _, fault := range faults {
			problems = append(problems, catalog.Problem{Position: i, UserError: fault})
		}
		r.edits = append(r.edits, edit)
	}
	var out strings.Builder
	_ = s.refuse(&out, problems)
	r.refusal, r.notes = out.String(), strings.Join(s.notes, "\n")
	return r
}

// expect checks the last edit as show gives it or, if want begins with "!", that the refusal has the rest.
func (r reading) expect(t *testing.T, input, want string, show func(sale.SkuEdit) string) {
	t.Helper()
	if part, refused := strings.CutPrefix(want, "!"); refused {
		if r.refusal == "" || !strings.Contains(r.refusal, part) {
			t.Errorf("%q: the refusal is %q, want %q in it", input, r.refusal, part)
		}
	} else if r.refusal != "" {
		t.Errorf("%q is refused: %s", input, r.refusal)
	} else if got := show(r.edits[len(r.edits)-1]); got != want {
		t.Errorf("%q is read as %q, want %q", input, got, want)
	}
}

func idOf(e sale.SkuEdit) string    { return e.ID }
func nameOf(e sale.SkuEdit) string  { return *e.Name.Value }
func totalOf(e sale.SkuEdit) string { return fmt.Sprint(*e.Total.Value) }
func endOf(e sale.SkuEdit) string   { return e.EndsAt.Value.String() }
func priceOf(e sale.SkuEdit) string {
	money, _ := sale.ParseMoney(e.Price.Value.Amount, e.Price.Value.CurrencyCode)
	return money.Amount()
}

// oneColumn is a sheet with a row for each of the cells, which have | between them.
func oneColumn(name, cells string) string {
	file := "id\t" + name + "\n"
	for i, c := range strings.Split(cells, "|") {
		file += fmt.Sprintf("sku-%d\t%s\n", i, c)
	}
	return file
}

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	saved, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func TestWaysOfSavingGiveTheSameSkus(t *testing.T) {
	const clean = "id,name,price,per_buyer_limit\n0017,Café crème,19.99,2\n17,限量 球鞋,4.20,3\n"
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	want := read(clean, "USD", ReadOptions{}).edits
	if len(want) != 2 || want[0].ID != "0017" || want[1].ID != "17" || nameOf(want[0]) != "Café crème" || priceOf(want[1]) != "4.20" {
		t.Fatalf("the clean file gives %+v", want)
	}
	for name, file := range map[string]string{
		"byte order mark":       "\ufeff" + clean,
		"CRLF":                  swap("\n", "\r\n"),
		"CR":                    swap("\n", "\r"),
		"no last line end":      strings.TrimSpace(clean),
		"Ctrl-Z":                clean + "\x1a",
		"semicolons":            swap(",", ";"),
		"decimal commas":        swap(",", ";", ".", ","),
		"tabs":                  swap(",", "\t"),
		"bars":                  swap(",", "|"),
		"sep line":              "sep=^\n" + swap(",", "^"),
		"UTF-16LE":              encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), swap(",", "\t", "\n", "\r\n")),
		"UTF-16BE":              encoded(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean),
		"name over two lines":   swap("Café crème", "\"Café \r\ncrème\""),
		"heading on two lines":  swap("per_buyer_limit", "\"Per buyer\nlimit\""),
		"empty rows":            swap("\n", "\n\n,,,\n  \n"),
		"title rows":            "\"Spring\" sale; id, to come,,\n# Exported today\n\n" + clean,
		"headings in words":     swap("id,name,price,per_buyer_limit", " ID ,Name,ＰＲＩＣＥ,Per Buyer Limit"),
		"spaces and quotes":     swap(",Café crème", `, "Café crème"`, ",4.20", ", 4.20\u00a0"),
		"no-break space":        swap("é c", "é\u00a0c", "0017", "\u200b0017"),
		"accents apart":         swap("é", "e\u0301"),
		"last column empty":     swap("\n", ",\n"),
		"protected id":          swap("0017", `="0017"`),
		"unknown column":        swap("limit\n", "limit,Remarks\n", "\n", ",checked\n"),
		"column set aside":      swap("limit\n", "limit,#stock\n", "\n", ",7\n"),
		"index column":          swap("id,", ",id,", "0017", "0,0017", "\n17", "\n1,17"),
		"currency signs":        swap("19.99", "$19.99", "4.20", "4.20 USD"),
		"whole numbers as 2.0":  swap(",2\n", ",2.0\n"),
		"missing trailing cell": swap("limit\n", "limit,state\n"),
	} {
		if got := read(file, "USD", ReadOptions{}); got.refusal != "" || !reflect.DeepEqual(got.edits, want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestLegacyEncodingsAreNeverGarbled(t *testing.T) {
	for _, c := range []struct {
		name, text string
		encoding   encoding.Encoding
	}{
		{"windows-1252", "Café €", charmap.Windows1252},
		{"gbk", "限量球鞋", simplifiedchinese.GBK},
		{"shift_jis", "限定表スニーカー", japanese.ShiftJIS},
	} {
		file := encoded(t, c.encoding, "id,name\na,Plain\nb,"+c.text+"\n")
		for _, part := range []string{"!line 3", "!--encoding", "!XLSX"} {
			read(file, "USD", ReadOptions{}).expect(t, c.name, part, nil)
		}
		read(file, "USD", ReadOptions{Encoding: c.name}).expect(t, c.name, c.text, nameOf)
	}
	bare := encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "id,name\na,Shoe\n")
	read(bare, "USD", ReadOptions{}).expect(t, "UTF-16 with no mark", "!utf-16le", nil)
	read("\ufeffid,name\na,Café\n", "USD", ReadOptions{Encoding: "gbk"}).expect(t, "a mark and a name", "Café", nameOf)
	read("id,name\n", "USD", ReadOptions{Encoding: "klingon"}).expect(t, "klingon", "!not a known encoding", nil)
}

func TestPricesAreExactOrRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"USD", "19.99", "19.99"}, {"EUR", "4,20", "4.20"}, {"EUR", "1.234,50", "1234.50"}, {"USD", "1,234.50", "1234.50"},
		{"USD", "1,234", `!row 2, column price, "1,234": This is ambiguous`}, {"EUR", "1.500", "!Write 1500, or 1.5."},
		{"USD", "19.99|1,234", "1234.00"}, {"EUR", "4,20|1.234", "1234.00"}, {"USD", "19.99|4,20|1,234", "!row 4"},
		{"EUR", "19.99|1.500", "!ambiguous"}, {"USD", "1,234,567", "1234567.00"}, {"INR", "₹1,23,456.50", "123456.50"},
		{"EUR", "1\u00a0234,5 €", "1234.50"}, {"CHF", "Fr. 1’234.–", "1234.00"}, {"INR", "Rs.99", "99.00"}, {"DKK", "99 kr.", "99.00"},
		{"JPY", "￥1,000", "1000"}, {"JPY", "5.000", "!ambiguous"}, {"CNY", "１２.５元", "12.50"}, {"CAD", "$.50", "0.50"},
		{"KWD", "1.250", "1.250"}, {"KWD", "1,250", "!ambiguous"}, {"KWD", "0,500|1,250", "1.250"},
		{"USD", "1.999E+01", "19.99"}, {"USD", "5E-01", "0.50"}, {"USD", "1e+05", "100000.00"}, {"USD", "1.23E+05", "!rounded"},
		{"USD", "€5", "!does not stand for"}, {"USD", "5k", "!does not stand for"}, {"USD", "19.9999", "!rounding"},
		{"USD", "-5", "!zero or more"}, {"USD", "(5)", "!zero or more"}, {"USD", "12,34,5", "!not a number"}, {"USD", "1 5", "!not a number"},
		{"USD", "free", "!not a number"}, {"USD", "20%", "!not a number"}, {"USD", "#DIV/0!", "!error"}, {"USD", "(none)", "!cannot be cleared"},
	} {
		read(oneColumn("price", c[1]), c[0], ReadOptions{}).expect(t, c[1], c[2], priceOf)
	}
}

func TestCounts(t *testing.T) {
	for cell, want := range map[string]string{
		"1,000": "1000", "1 000": "1000", "1.234": "1234", "1.000.000": "1000000", "12.0": "12", "0": "0",
		"5.000": "!ambiguous", "2.5": "!whole", "$5": "!whole", "-1": "!zero or more", "99999999999999999999": "!2147483647",
	} {
		read(oneColumn("total", cell), "USD", ReadOptions{}).expect(t, cell, want, totalOf)
	}
}

func TestDamagedIDsAreNamed(t *testing.T) {
	for id, want := range map[string]string{
		"0017": "0017", "12E45": "12E45", "1.10": "1.10", `="10.0"`: "10.0",
		"1.23457E+12": `!row 2, column id, "1.23457E+12": This is spreadsheet damage`, "1,23457E+12": "!damage", "1E+12": "!damage",
		"17.0": "!damage", "#REF!": "!error", "": "!needs an id", strings.Repeat("x", 65): "!64 bytes",
	} {
		read("id;total\n"+id+";1\n", "USD", ReadOptions{}).expect(t, id, want, idOf)
	}
}

func TestTimes(t *testing.T) {
	berlin := ReadOptions{Zone: zone(t, "Europe/Berlin")}
	const nine = "2030-01-31T08:00:00Z"
	for cells, want := range map[string]string{
		"2030-01-31T08:00:00Z": nine, "2030-01-31 09:00": nine, "2030-01-31T13:30+05:30": nine, "2030-01-31 03:00:00 -0500": nine,
		"2030-01-31 10:00 UTC+2": nine, "2030/1/31 9:00": nine, "2030年1月31日 9:00": nine, "31.01.2030 09:00": nine,
		"1/31/2030 9:00 AM": nine, "31 Jan 2030 9am": nine, "Thursday, January 31st, 2030 at 9:00\u202fa.m.": nine, "31-Jan-30 9:00": nine,
		"2030-01-31T08:00:00.25Z": "2030-01-31T08:00:00.25Z", "2030-01-31 12:00 am": "2030-01-30T23:00:00Z", "2030-01-31 24:00": "2030-01-31T23:00:00Z",

		"2030-01-31": "2030-01-31T23:00:00Z", "2030-03-31": "2030-03-31T22:00:00Z", "2030-10-27": "2030-10-27T23:00:00Z",

		"01/02/2030": "!1 February 2030 or 2 January 2030", "02/02/2030": "2030-02-02T23:00:00Z", "01.02.2030": "2030-02-01T23:00:00Z",
		"13/01/2030|01/02/2030": "2030-02-01T23:00:00Z", "01/13/2030|01/02/2030": "2030-01-02T23:00:00Z",
		"13/01/2030|01/13/2030|01/02/2030": "!row 4", "1/31/30|2/1/30": "2030-02-01T23:00:00Z", "28/01/30": "!ambiguous",

		"2030-03-31 02:30": "!no such time", "2030-10-27 02:30": "!+02:00 or +01:00", "2030-02-30": "!no such date", "2030-31-01": "!no such date",
		"47514.375": "!This is a number", "09:00": "!not a date", "2030-01-31 09:00 CST": "!not a date", "2030-01-31 25:00": "!not a date",
		"2030-01-31 13:00 pm": "!not a date", "31 Jan": "!not a date", "2030-01-31+01:00": "!not a date",
	} {
		read(oneColumn("ends_at", cells), "USD", berlin).expect(t, cells, want, endOf)
	}
	for _, c := range []struct {
		cell, want string
		options    ReadOptions
	}{
		{"2030-01-31", "!--timezone", ReadOptions{}},
		{"2030-01-31 09:00", "!--timezone", ReadOptions{}},
		{"2030-01-31 09:00+01", nine, ReadOptions{}},
		{"01/02/2030", "2030-01-03T00:00:00Z", ReadOptions{Zone: time.UTC, DateOrder: monthFirst}},
		{"13/02/2030", "!--date-order mdy", ReadOptions{Zone: time.UTC, DateOrder: monthFirst}},
		// Santiago's clocks go from the end of 7 September to 01:00.
		{"2024-09-07", "2024-09-08T04:00:00Z", ReadOptions{Zone: zone(t, "America/Santiago")}},
	} {
		read(oneColumn("ends_at", c.cell), "USD", c.options).expect(t, c.cell, c.want, endOf)
	}
}

func TestLayouts(t *testing.T) {
	for file, want := range map[string]string{
		"id,name\na,12\" vinyl\n":                          `12" vinyl`,
		"id,name\na,=\"(none)\"\n":                         "(none)",
		"id,name\na,\uFA19社\n":                             "\uFA19社",
		"":                                                 "!empty",
		"id,name\n":                                        "!no rows",
		"sku,name\na,b\n":                                  "!no header",
		"\xd0\xcf\x11\xe0":                                 "!XLS",
		"id,name\na,\"Open\nb,Shoe\n":                      "!row 2: A quoted cell",
		"id,price,compare_at_price\na,4,20,\n":             "!row 2: The row has 4 cells",
		"id,price,\na,4,20\n":                              "!row 2: The row has 3 cells",
		"id,price,total\na,19.99,5\nb,19.9":                "!cut short",
		"id,price,Price\na,1,2\n":                          "!row 1, column C",
		"id,prise\na,1\n":                                  "!If it means price",
		"id,name,Max per customer\na,b,1\n":                "!If it means per_buyer_limit",
		"id,name\na,\"x\ny\"\n\nb,z\na,again\n":            `!row 5, column id, "a": Row 2 has the same id.`,
		"id,name\na,\x1b[32mShoe\n":                        `!"\x1b[32mShoe": The text holds the control character`,
		"id,image_url\na,NULL\n":                           "!(none)",
		"id,image_url\na,javascript:x\n":                   "!column image_url",
		"id,currency\na,EUR\n":                             "!give its price too",
		"id,price,currency\na,5,dollars\n":                 "!column currency",
		"id,per_buyer_limit\na,0\n":                        "!per_buyer_limit is a whole number",
		oneColumn("total", strings.Repeat("x|", 30)+"1|x"): "!also rows 22-31, 33, column total",
	} {
		read(file, "USD", ReadOptions{}).expect(t, file, want, nameOf)
	}
	read("id,name\n"+strings.Repeat(",", maxRowBytes), "USD", ReadOptions{}).expect(t, "an endless row", "!row 2 is longer", nil)
	if notes := read("id,name,Remarks\na,b,c\n", "USD", ReadOptions{}).notes; !strings.Contains(notes, `"Remarks" is unknown`) {
		t.Errorf("the notes are %q", notes)
	}
}

func TestGuardKeepsTextAsText(t *testing.T) {
	for _, text := range []string{"=1+1", "@x", "+1", "-1", " =1", "\tx", "＝1", "'x", "0017", "108234567890123456789", "1E5", "1-2", "SEPT2", "12:30", "50%", "true", "#N/A"} {
		if got := guard(text); got != "'"+text {
			t.Errorf("%q becomes %q", text, got)
		}
	}
	for _, text := range []string{"", "17", "shoe-42", "限量球鞋", "ann@example.com", "Trail sneaker, size 42"} {
		if got := guard(text); got != text {
			t.Errorf("%q becomes %q", text, got)
		}
	}
	if got := guard("x;=1+1"); got != "x;'=1+1" {
		t.Errorf("a formula behind a semicolon becomes %q", got)
	}
}
