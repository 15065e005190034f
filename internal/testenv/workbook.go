package testenv

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"html"
	"io"
	"iter"
	"slices"
)

// Workbook is an XLSX file, given as the XML of its parts so that a test can store a cell in any way that a program might.
type Workbook struct {
	// Settings is further elements of the workbook, such as workbookPr.
	Settings string
	// Formats is the number formats of the cell styles 1 and up.
	Formats []string
	// Strings is the content of each si element.
	Strings iter.Seq[string]
	Sheets  []Worksheet
}

// Worksheet has its content in pieces, so that a large one need not be held.
type Worksheet struct {
	Name, State string
	Content     iter.Seq[string]
}

// Write packs the workbook.
func (b Workbook) Write(to io.Writer) (err error) {
	archive := zip.NewWriter(to)
	part := func(name, root string, content iter.Seq[string], around ...string) {
		file, failure := archive.Create(name)
		if err = errors.Join(err, failure); err != nil {
			return
		}
		w := bufio.NewWriter(file)
		fmt.Fprintf(w, `<?xml version="1.0" encoding="UTF-8"?><%s xmlns:r="r">`, root)
		for piece := range content {
			if len(around) > 0 {
				piece = around[0] + piece + around[1]
			}
			_, _ = w.WriteString(piece) // Flush reports it.
		}
		fmt.Fprintf(w, "</%s>", root)
		err = w.Flush()
	}
	text := func(pieces ...string) iter.Seq[string] { return slices.Values(pieces) }
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id=%q Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/%s" Target=%q/>`, id, kind, target)
	}
	links, sheets, codes, styles := link("styles", "styles", "styles.xml"), "", "", `<xf numFmtId="0"/>`
	if b.Strings != nil {
		links += link("strings", "sharedStrings", "sharedStrings.xml")
		part("xl/sharedStrings.xml", "sst", b.Strings, "<si>", "</si>")
	}
	for i, sheet := range b.Sheets {
		name := fmt.Sprintf("worksheets/sheet%d.xml", i+1)
		links += link(name, "worksheet", name)
		sheets += fmt.Sprintf(`<sheet name=%q state=%q r:id=%q/>`, sheet.Name, sheet.State, name)
		part("xl/"+name, "worksheet", sheet.Content)
	}
	for i, code := range b.Formats {
		codes += fmt.Sprintf(`<numFmt numFmtId="%d" formatCode="%s"/>`, 164+i, html.EscapeString(code))
		styles += fmt.Sprintf(`<xf numFmtId="%d"/>`, 164+i)
	}
	part("xl/styles.xml", "styleSheet", text("<numFmts>", codes, "</numFmts><cellXfs>", styles, "</cellXfs>"))
	part("xl/workbook.xml", "workbook", text(b.Settings, "<sheets>", sheets, "</sheets>"))
	part("xl/_rels/workbook.xml.rels", "Relationships", text(links))
	part("_rels/.rels", "Relationships", text(link("book", "officeDocument", "xl/workbook.xml")))
	return errors.Join(err, archive.Close())
}
