package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
)

// column is one that import knows.
type column struct {
	name string
	// field is its name in the API, and so in the problems that the catalog finds.
	field string
	// alike matches other headings that probably mean this column, once they are reduced to letters and digits.
	alike *regexp.Regexp
}

var (
	colID          = &column{"id", "id", nil}
	colName        = &column{"name", "name", regexp.MustCompile(`name|title`)}
	colDescription = &column{"description", "description", regexp.MustCompile(`^desc|description`)}
	colImageURL    = &column{"image_url", "imageUrl", regexp.MustCompile(`image|^img|photo|picture`)}
	colPrice       = &column{"price", "price", regexp.MustCompile(`price|amount`)}
	colCompareAt   = &column{"compare_at_price", "compareAtPrice", regexp.MustCompile(`compare|^(was|old|original|regular|list)price|^(was|msrp|rrp)$`)}
	colCurrency    = &column{"currency", "currency", regexp.MustCompile(`currency`)}
	colTotal       = &column{"total", "total", regexp.MustCompile(`total|stock|quantity|qty|units|inventory`)}
	colLimit       = &column{"per_buyer_limit", "perBuyerLimit", regexp.MustCompile(`limit|^max|per(buyer|customer|person|user)`)}
	colHold        = &column{"hold_seconds", "holdSeconds", regexp.MustCompile(`^hold`)}
	colStartsAt    = &column{"starts_at", "startsAt", regexp.MustCompile(`start|begin|launch|^from$`)}
	colEndsAt      = &column{"ends_at", "endsAt", regexp.MustCompile(`^(sale)?end|until|^to$`)}
	colState       = &column{"state", "state", regexp.MustCompile(`^(status|active|paused|archived)$`)}
	colCampaignID  = &column{"campaign_id", "campaignId", regexp.MustCompile(`campaign`)}

	columns = []*column{
		colID, colName, colDescription, colImageURL, colPrice, colCompareAt, colCurrency,
		colTotal, colLimit, colHold, colStartsAt, colEndsAt, colState, colCampaignID,
	}
)

const (
	unnamedSlot = -1
	ignoredSlot = -2
)

// header says which column stands where.
type header struct {
	columns []*column
	// slots gives, for each place in the file's rows, an index into columns or one of the two constants.
	slots []int
}

func (h header) slotAt(place int) int {
	if place < len(h.slots) {
		return h.slots[place]
	}
	return unnamedSlot
}

// key reduces a heading to its letters and digits, so that case and spacing do not count.
func key(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(heading))
}

func skipped(heading string) bool { return strings.HasPrefix(heading, "#") }

// columnNamed is nil for an unknown heading.
func columnNamed(heading string) *column {
	const longestHeading = 100
	if skipped(heading) || len(heading) > longestHeading {
		return nil
	}
	reduced := key(heading)
	for _, c := range columns {
		if strings.EqualFold(c.field, reduced) {
			return c
		}
	}
	return nil
}

// headerScore is how many known columns a row names, or 0 if it cannot be the header.
func headerScore(cells []cell) int {
	known, named, hasID := 0, 0, false
	for _, c := range cells {
		if c = c.tidy(); !c.empty() {
			named++
			if column := columnNamed(c.text); column != nil {
				known, hasID = known+1, hasID || column == colID
			}
		}
	}
	if !hasID || named < 2 {
		return 0
	}
	return known
}

// newTable starts a table from its header.
func newTable(number int, headings []cell) *table {
	t := &table{header: header{slots: make([]int, len(headings))}}
	var unknown []string
	for place, c := range headings {
		heading := c.tidy().text
		t.slots[place] = ignoredSlot
		switch column := columnNamed(heading); {
		case heading == "":
			t.slots[place] = unnamedSlot
		case skipped(heading):
		case column == nil:
			unknown = append(unknown, heading)
		case slices.Contains(t.columns, column):
			t.problems = append(t.problems, problem{row: number, column: letters(place), value: heading, message: "The sheet already has a column of this name."})
		default:
			t.slots[place], t.columns = len(t.columns), append(t.columns, column)
		}
	}
	// Remarks do no harm. A misspelt limit or end that was passed over would change the sale.
	for _, heading := range unknown {
		if meant := t.missingLike(heading); meant != nil {
			t.problems = append(t.problems, problem{row: number, message: fmt.Sprintf(
				"The column %s is unknown. If it means %s, name it so; if not, put # before its name.", quoted(heading), meant.name)})
		} else {
			t.notes = append(t.notes, fmt.Sprintf("The column %s is unknown and is ignored.", quoted(heading)))
		}
	}
	return t
}

// missingLike gives the column, if any, that the table lacks and that a heading resembles.
func (h header) missingLike(heading string) *column {
	reduced := key(fmt.Sprintf("%.100s", heading))
	for _, c := range slices.Backward(columns) { // compare_at_price comes before price.
		if c == colID || slices.Contains(h.columns, c) {
			continue
		}
		if c.alike.MatchString(reduced) || misspelt(reduced, strings.ToLower(c.field)) {
			return c
		}
	}
	return nil
}

// misspelt allows one slip in a short name and two in a long one, or the right letters in the wrong order.
func misspelt(typed, name string) bool {
	sorted := func(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
	return levenshtein.ComputeDistance(typed, name) <= 1+len(name)/8 || slices.Equal(sorted(typed), sorted(name))
}
