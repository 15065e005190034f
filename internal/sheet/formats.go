package sheet

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// format is what a workbook's number format says about the number. The zero value is General.
type format struct {
	hasDay, hasClock, percent bool
	// padTo is the digits of a format such as 0000, which shows 17 as 0017.
	padTo int
	// styled is set for any other format that shows more than the number's own digits.
	styled bool
}

// decoration is the parts of a format's code that are not placeholders: quoted and escaped text, colours and locales.
var (
	decoration = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].|(?i:general|g/\pL+)`)
	elapsed    = regexp.MustCompile(`(?i)\[(h+|m+|s+)\]`)
)

func parseFormat(code string) format {
	placeholders := strings.ToLower(decoration.ReplaceAllString(elapsed.ReplaceAllString(code, "h"), ""))
	f := format{hasClock: strings.ContainsAny(placeholders, "hs"), percent: strings.Contains(placeholders, "%")}
	f.hasDay = strings.ContainsAny(placeholders, "yd") || (strings.Contains(placeholders, "m") && !f.hasClock)
	if strings.Trim(code, "0") == "" {
		f.padTo = min(len(code), 64)
	} else {
		f.styled = !strings.EqualFold(code, "general") && code != "@" && code != "#"
	}
	return f
}

// builtInFormat covers the codes that a workbook need not spell out, the East Asian and Thai ones included.
func builtInFormat(id int) format {
	within := func(low, high int) bool { return low <= id && id <= high }
	switch {
	case id == 0, id == 1, id == 49:
		return format{}
	case id == 9, id == 10:
		return format{percent: true}
	case id == 22, id == 77:
		return format{hasDay: true, hasClock: true}
	case within(18, 21), within(32, 35), within(45, 47), within(75, 80):
		return format{hasClock: true}
	case within(14, 17), within(27, 36), within(50, 58), within(71, 81):
		return format{hasDay: true}
	}
	return format{styled: true}
}

func (b *workbook) readFormats(part string) error {
	var styles struct {
		Codes []struct {
			ID   int    `xml:"numFmtId,attr"`
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		Cells []struct {
			FormatID int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	err := b.unmarshal(part, &styles)
	own := map[int]format{}
	for _, f := range styles.Codes {
		own[f.ID] = parseFormat(f.Code)
	}
	for _, style := range styles.Cells {
		f, found := own[style.FormatID]
		if !found {
			f = builtInFormat(style.FormatID)
		}
		b.formats = append(b.formats, f)
	}
	return err
}

// number reads a stored number as the user saw it.
func (f format) number(stored string, is1904 bool) (cell, error) {
	value, err := strconv.ParseFloat(strings.TrimSpace(stored), 64)
	if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
		return cell{}, fmt.Errorf("%.20q is not a number", stored)
	}
	if f.hasDay || f.hasClock {
		return f.serialDate(value, is1904), nil
	}
	// Spreadsheets keep 15 digits. The rest is binary noise, as in 19.989999999999998.
	if len(stored) > significantDigits {
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', significantDigits-1, 64), 64)
	}
	text := strconv.FormatFloat(value, 'f', -1, 64)
	switch {
	case f.percent:
		return cell{fmt.Sprintf("The cell shows a percentage, %.6g%%.", value*100), fault}, nil
	case f.styled, f.padTo > 0 && !allDigits(text):
		return cell{text, styled}, nil
	}
	return cell{strings.Repeat("0", max(f.padTo-len(text), 0)) + text, number}, nil
}

const significantDigits = 15

func (f format) serialDate(days float64, is1904 bool) cell {
	// The 1900 system counts a 29 February that never was, so its origin holds from March 1900 on.
	const firstSound, year10000 = 61, 2_958_466
	if days < firstSound || days >= year10000 {
		return cell{"The cell is a time of day or a duration. Write a date with its time, or a plain number.", fault}
	}
	origin := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if is1904 {
		origin = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return f.date(time.Unix(origin.Unix()+int64(math.Round(days*86400)), 0).UTC())
}

// isoDate reads the other way in which a workbook may store a date. A spreadsheet's times have no zone, whatever the Z says.
func (f format) isoDate(stored string) cell {
	wall, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(stored, "Z"))
	if err != nil {
		return cell{stored, date}
	}
	return f.date(wall.Round(time.Second))
}

// date leaves out a midnight that the cell does not show, since an end given as a bare date means the end of that day.
func (f format) date(wall time.Time) cell {
	if !f.hasClock && wall.Unix()%86400 == 0 {
		return cell{wall.Format(time.DateOnly), date}
	}
	return cell{wall.Format(time.DateTime), date}
}
