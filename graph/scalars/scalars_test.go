package scalars

import (
	"encoding/json"
	"strings"
	"testing"

	"flashsale/internal/sale"
)

func written(instant sale.Instant) string {
	var text strings.Builder
	MarshalDateTime(instant).MarshalGQL(&text)
	return strings.Trim(text.String(), `"`)
}

func TestDateTimeIsAnsweredInUTC(t *testing.T) {
	for text, want := range map[string]string{
		"2030-01-31T09:00:00Z":                "2030-01-31T09:00:00Z",
		"2030-01-01T01:00:00+05:30":           "2029-12-31T19:30:00Z",
		"1969-12-31T23:59:59.123456789-00:00": "1969-12-31T23:59:59.123456Z",
	} {
		if instant, err := UnmarshalDateTime(text); err != nil || written(instant) != want {
			t.Errorf("%s: got %s, %v; want %s", text, written(instant), err, want)
		}
	}
}

func TestDateTimeNeedsAWholeInstant(t *testing.T) {
	for _, value := range []any{"", "2030-01-31", "2030-01-31T09:00:00", "2030-02-30T09:00:00Z", "9999-12-31T23:00:00-02:00", 1896080400, nil} {
		if instant, err := UnmarshalDateTime(value); err == nil {
			t.Errorf("%v was read as %v", value, instant)
		}
	}
}

func FuzzDateTime(f *testing.F) {
	f.Add("2030-01-31T09:00:00.5+09:00")
	f.Add("0001-01-01T00:00:00Z")
	f.Add("0001-01-01T00:00:00+01:00")
	f.Fuzz(func(t *testing.T, text string) {
		if instant, err := UnmarshalDateTime(text); err == nil {
			if again, err := UnmarshalDateTime(written(instant)); again != instant || err != nil {
				t.Errorf("%q is answered as %s, which reads as %v, %v", text, written(instant), again, err)
			}
		}
	})
}

func TestDecimalIsAString(t *testing.T) {
	if amount, err := UnmarshalDecimal("19.90"); amount != "19.90" || err != nil {
		t.Errorf("got %q, %v", amount, err)
	}
	for _, number := range []any{19.9, int64(19), json.Number("19.90")} {
		if _, err := UnmarshalDecimal(number); err == nil {
			t.Errorf("the bare %T was accepted", number)
		}
	}
}
