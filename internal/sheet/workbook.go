package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// XLSX is read here, on archive/zip and encoding/xml. Excelize's streaming reader gives no cell's type,
// so a date cannot be told from a price, and it takes a sheet that breaks off for one that has ended.

const (
	// maxSheetBytes and maxIndexBytes bound the unpacked size of a worksheet, and of a part that describes the workbook.
	maxSheetBytes = 1 << 30
	maxIndexBytes = 16 << 20
	// maxTokenBytes is more than the longest description needs, however it is escaped.
	maxTokenBytes = 8 << 20
)

var errUnpacksTooFar = errors.New("the workbook unpacks to more than can be imported; split it, or save the sheet as CSV")

// workbook is what a worksheet's cells refer to.
type workbook struct {
	parts   map[string]*zip.File
	strings []string
	formats []format
	is1904  bool
	// uncalculated is set if the program that wrote the file left its formulas to the next one.
	uncalculated bool
}

type worksheet struct{ name, part string }

func readWorkbook(data []byte, options ReadOptions) (*table, error) {
	book, sheets, err := openWorkbook(data, options.Sheet)
	if err != nil {
		return nil, err
	}
	var found *table
	var foundIn string
	for _, sheet := range sheets {
		t, err := book.readSheet(sheet.part, options.Progress)
		switch {
		case errors.Is(err, errNoHeader):
		case err != nil:
			return nil, err
		case found != nil:
			return nil, fmt.Errorf("the sheets %q and %q both list SKUs; choose one with --sheet", foundIn, sheet.name)
		default:
			found, foundIn = t, sheet.name
		}
	}
	if found == nil {
		return nil, errNoHeader
	}
	if len(sheets) > 1 {
		found.notes = append(found.notes, fmt.Sprintf("Only the sheet %q lists SKUs.", foundIn))
	}
	return found, nil
}

// openWorkbook also gives the visible worksheets, or the one with the wanted name.
func openWorkbook(data []byte, wanted string) (*workbook, []worksheet, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, nil, damaged(err)
	}
	b := &workbook{parts: map[string]*zip.File{}}
	var unpacked uint64
	for _, file := range archive.File {
		b.parts[strings.ToLower(path.Clean("/"+strings.ReplaceAll(file.Name, `\`, "/")))] = file
		// archive/zip fails a part that runs past its stated size, so the statement can be trusted.
		if unpacked += min(file.UncompressedSize64, maxSheetBytes+1); unpacked > maxSheetBytes {
			return nil, nil, errUnpacksTooFar
		}
	}
	top, err := b.links("/")
	main := top.ofType("/officeDocument")
	if err != nil || !strings.HasSuffix(main, "/workbook.xml") {
		return nil, nil, errors.New("this is a ZIP file but no XLSX workbook; save the sheet as XLSX or CSV")
	}
	var index struct {
		Properties struct {
			Is1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			Link  string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	links, err := b.links(main)
	if err == nil {
		err = b.unmarshal(main, &index)
	}
	if part := links.ofType("/styles"); err == nil && part != "" {
		err = b.readFormats(part)
	}
	if part := links.ofType("/sharedStrings"); err == nil && part != "" {
		err = b.readStrings(part)
	}
	if err != nil {
		return nil, nil, err
	}
	b.is1904, b.uncalculated = index.Properties.Is1904, index.Calculation.OnLoad

	var sheets []worksheet
	var names []string
	seen := map[string]bool{}
	for _, sheet := range index.Sheets {
		names = append(names, sheet.Name)
		link, visible := links[sheet.Link], sheet.State == "" || sheet.State == "visible"
		if strings.HasSuffix(link.Type, "/worksheet") && !seen[link.Target] && (strings.EqualFold(sheet.Name, wanted) || (wanted == "" && visible)) {
			sheets, seen[link.Target] = append(sheets, worksheet{sheet.Name, link.Target}), true
		}
	}
	if wanted != "" && len(sheets) == 0 {
		return nil, nil, fmt.Errorf("--sheet: the workbook has no sheet %q, only %q", wanted, names)
	}
	return b, sheets, nil
}

type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

type links map[string]link

// links gives the parts that a part refers to, by id.
func (b *workbook) links(part string) (links, error) {
	var list struct {
		Links []link `xml:"Relationship"`
	}
	folder, name := path.Split(part)
	err := b.unmarshal(folder+"_rels/"+name+".rels", &list)
	found := links{}
	for _, l := range list.Links {
		if !path.IsAbs(l.Target) {
			l.Target = path.Join(folder, l.Target)
		}
		l.Target = strings.ToLower(l.Target)
		found[l.ID] = l
	}
	return found, err
}

func (l links) ofType(ending string) string {
	for _, link := range l {
		if strings.HasSuffix(link.Type, ending) {
			return link.Target
		}
	}
	return ""
}

func damaged(err error) error {
	return fmt.Errorf("the workbook is damaged or incomplete; open it and save it again (%w)", err)
}

func (b *workbook) open(name string, most uint64) (*part, error) {
	file := b.parts[name]
	if file == nil {
		return nil, damaged(fmt.Errorf("%s is missing", name))
	}
	if file.UncompressedSize64 > most {
		return nil, errUnpacksTooFar
	}
	content, err := file.Open()
	if err != nil {
		return nil, damaged(err)
	}
	p := &part{ReadCloser: content, size: int(file.UncompressedSize64)}
	p.decoder = xml.NewDecoder(p)
	return p, nil
}

func (b *workbook) unmarshal(name string, into any) error {
	p, err := b.open(name, maxIndexBytes)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := xml.NewDecoder(p.ReadCloser).Decode(into); err != nil {
		return damaged(err)
	}
	return nil
}

// part is an XML file that is too large to hold.
type part struct {
	io.ReadCloser
	decoder *xml.Decoder
	// read of its size bytes have been unpacked, of which the decoder had taken handled at its last token.
	size, read, handled int
}

func (p *part) Read(into []byte) (int, error) {
	if p.read-p.handled > maxTokenBytes {
		return 0, errUnpacksTooFar
	}
	n, err := p.ReadCloser.Read(into)
	p.read += n
	return n, err
}

// walk visits each element's start, and then its end with the text that stands just before that.
func (p *part) walk(start func(xml.StartElement) error, end func(name string, text []byte) error) error {
	var text []byte
	for depth := 0; ; p.handled = p.read {
		// RawToken is the faster, but leaves the nesting unchecked.
		token, err := p.decoder.RawToken()
		switch {
		case errors.Is(err, io.EOF) && depth == 0:
			return nil
		case errors.Is(err, errUnpacksTooFar), len(text) > maxTokenBytes:
			return errUnpacksTooFar
		case err != nil:
			return damaged(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth, text, err = depth+1, text[:0], start(token)
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement:
			depth, err = depth-1, end(token.Name.Local, text)
			text = text[:0]
		}
		if err != nil {
			return err
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
