package sheet

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // A static binary may run where the system has no zones.
)

// DateOrder is the order of day, month and year in a date such as 01/02/2030.
type DateOrder string

const (
	dayFirst   DateOrder = "dmy"
	monthFirst DateOrder = "mdy"
	yearFirst  DateOrder = "ymd"
)

var (
	dateOrders = []DateOrder{dayFirst, monthFirst, yearFirst}

	// timeOfDay is the end of a cell, once that is in lower case.
	timeOfDay = regexp.MustCompile(`(?:t|,? +(?:at )?)(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)? ?(?:([ap])\.?m\.?)?` +
		` ?(z|utc|gmt|(?:utc|gmt)?([+-])(\d\d?)(?::?(\d\d))?)?$`)
	dateParts = regexp.MustCompile(`^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?` +
		`(\d+|[a-z]+)(?:st|nd|rd|th)?([-/.,年 ]+)(\d+|[a-z]+)(?:st|nd|rd|th)?[-/.,月 ]+(\d+)[.日]?$`)

	errNotATime = badCell("This is not a date or a time, such as 2030-01-31, 2030-01-31 09:00 or 2030-01-31T09:00+01:00.")
)

// writtenTime is a date and time as it was typed.
type writtenTime struct {
	// days is the day that it names, at midnight UTC, in each of the dateOrders; zero where there is no such day.
	days [3]time.Time
	// byOrder is set if it is all numbers and does not begin with a whole year, and dotted if it is like 31.01.2030.
	byOrder, dotted bool
	hasClock        bool
	clock           time.Duration
	// zone is nil without an offset.
	zone *time.Location
}

func parseWrittenTime(text string) (w writtenTime, err error) {
	text = strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(halfWidth(text), "−", "-"))), " ")
	// A lone number is the year of "31 Jan 30", and no hour.
	if clock := timeOfDay.FindStringSubmatch(text); clock != nil && (clock[2] != "" || clock[5] != "") {
		if text = strings.TrimSuffix(text, clock[0]); !w.setClock(clock) {
			return w, errNotATime
		}
	}
	parts := dateParts.FindStringSubmatch(text)
	if parts == nil {
		return w, errNotATime
	}
	a, b, c := parts[1], parts[3], parts[4]
	w.days = [3]time.Time{dayOf(c, b, a), dayOf(c, a, b), dayOf(a, b, c)}
	w.byOrder = allDigits(a) && allDigits(b) && len(a) <= 2
	w.dotted = w.byOrder && parts[2][0] == '.' && len(c) == 4
	if !allDigits(b) && len(a) <= 2 {
		w.days[2] = time.Time{} // Excel's 1-Mar-30 has its day first in every country.
	}
	if w.days == [3]time.Time{} {
		return w, badCell("There is no such date.")
	}
	return w, nil
}

func (w *writtenTime) setClock(parts []string) bool {
	n := func(i int) time.Duration {
		value, _ := strconv.Atoi(parts[i])
		return time.Duration(value)
	}
	hour := n(1)
	if half := parts[5]; half != "" {
		if hour < 1 || hour > 12 {
			return false
		}
		if hour %= 12; half == "p" {
			hour += 12
		}
	}
	nanos, _ := strconv.Atoi((parts[4] + "000000000")[:9])
	w.hasClock, w.clock = true, hour*time.Hour+n(2)*time.Minute+n(3)*time.Second+time.Duration(nanos)
	if parts[6] != "" {
		offset := n(8)*time.Hour + n(9)*time.Minute
		if parts[7] == "-" {
			offset = -offset
		}
		w.zone = time.FixedZone("", int(offset.Seconds()))
	}
	return w.clock <= 24*time.Hour && n(2) < 60 && n(3) < 60 && n(8) <= 14 && n(9) < 60
}

// dayOf is zero if there is no such day. The month may be an English name.
func dayOf(year, month, day string) time.Time {
	y, _ := strconv.Atoi(year)
	m, _ := strconv.Atoi(month)
	d, _ := strconv.Atoi(day)
	for named := time.January; m == 0 && len(month) >= 3 && named <= time.December; named++ {
		if strings.HasPrefix(strings.ToLower(named.String()), month) {
			m = int(named)
		}
	}
	if len(year) == 2 && allDigits(year) {
		y += 2000
	}
	found := time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC)
	if y < 1970 || y > 9999 || len(day) > 2 || int(found.Month()) != m || found.Day() != d {
		return time.Time{}
	}
	return found
}

// calendar reads a file's times.
type calendar struct {
	// zone is nil, and order empty, if the user gave none.
	zone  *time.Location
	order DateOrder
	// ruledOut marks the dateOrders in which one of the file's dates does not exist.
	ruledOut [3]bool
	// parsed saves work, since most rows share a few times.
	parsed map[string]writtenTime
}

func (c *calendar) parse(text string) (writtenTime, error) {
	const mostKept = 10_000
	w, found := c.parsed[text]
	if found {
		return w, nil
	}
	w, err := parseWrittenTime(text)
	if err == nil && len(c.parsed) < mostKept {
		c.parsed[text] = w
	}
	return w, err
}

func (c *calendar) observe(from cell) {
	// Most large sheets begin their dates with the year, which teaches nothing.
	if from.empty() || (len(from.text) > 4 && allDigits(from.text[:4])) {
		return
	}
	if w, err := c.parse(from.text); err == nil && w.byOrder {
		for i, day := range w.days {
			c.ruledOut[i] = c.ruledOut[i] || day.IsZero()
		}
	}
}

// day is the one that a date names in every order that the file may be using.
func (c *calendar) day(w writtenTime) (time.Time, error) {
	var days []time.Time
	// If the file has ruled out every order, it mixes them, and each date must speak for itself.
	mixed := c.ruledOut == [3]bool{true, true, true}
	for i, day := range w.days {
		switch {
		case day.IsZero():
		case !w.byOrder, c.order == dateOrders[i], c.order == "" && (mixed || !c.ruledOut[i]):
			if !slices.Contains(days, day) {
				days = append(days, day)
			}
		}
	}
	switch {
	case len(days) == 0:
		return time.Time{}, badCell("There is no such date with --date-order %s.", c.order)
	case len(days) == 1, w.dotted && !mixed:
		return days[0], nil
	}
	const layout = "2 January 2006"
	return time.Time{}, badCell("This is ambiguous: %s or %s. Write it like %s, or give --date-order dmy, mdy or ymd.",
		days[0].Format(layout), days[1].Format(layout), days[0].Format(time.DateOnly))
}

// read gives a cell's instant. A bare date is the first instant of its day or, for an end, of the next.
func (c *calendar) read(from cell, isEnd bool) (instant time.Time, bare bool, err error) {
	w, err := c.parse(from.text)
	if err != nil {
		if _, notNumber := parseNumeral(from.text); notNumber == nil {
			err = badCell("This is a number. If it stands for a date, format the cell as one.")
		}
		return instant, false, err
	}
	day, err := c.day(w)
	if err != nil {
		return instant, false, err
	}
	if isEnd && !w.hasClock {
		w.clock = 24 * time.Hour
	}
	if w.zone == nil {
		if w.zone = c.zone; w.zone == nil {
			return instant, false, badCell("This has no offset from UTC. Give the sale's zone, as in --timezone Europe/Berlin.")
		}
	}
	early, late, exists := inZone(day.Add(w.clock), w.zone)
	switch {
	case !exists && w.hasClock:
		err = badCell("There is no such time in %s: the clocks go forward past it.", w.zone)
	case !early.Equal(late) && w.hasClock:
		err = badCell("This time comes twice in %s, as the clocks go back. Add its offset: %s or %s.", w.zone, early.Format("-07:00"), late.Format("-07:00"))
	case early.UTC().Year() > 9999:
		err = badCell("This is past the year 9999. For no end, write %s.", clearWord)
	}
	return early, !w.hasClock, err
}

// inZone gives the first and last instants at which a zone's clocks show what wall shows in UTC.
// If they skip it, both are the instant of the skip. time.Date would pick one of these without a word.
func inZone(wall time.Time, zone *time.Location) (early, late time.Time, exists bool) {
	try := func(near time.Duration) (time.Time, bool) {
		_, offset := wall.Add(near).In(zone).Zone()
		instant := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		_, actual := instant.Zone()
		return instant, actual == offset
	}
	early, earlyFits := try(-24 * time.Hour)
	late, lateFits := try(24 * time.Hour)
	switch {
	case earlyFits && lateFits:
		return early, late, true
	case earlyFits:
		return early, early, true
	case lateFits:
		return late, late, true
	}
	skip, _ := early.ZoneBounds()
	return skip, skip, false
}
