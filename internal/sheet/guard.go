package sheet

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// hiddenFormula begins a cell for a program that splits the line at another separator than ours.
	hiddenFormula = regexp.MustCompile(`([,;\t\r\n][\s"]*)([=+\-@＝＋－＠])`)
	// numberWord is a run of letters that may be part of a number, a date or a time.
	numberWord = regexp.MustCompile(`^(?i:[etz]|[ap]m?|[年月日]|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)$`)
)

// guard puts an apostrophe before text that a spreadsheet program would run as a formula, or would change by reading it as a value.
func guard(text string) string {
	if strings.ContainsAny(text, ",;\t\r\n") {
		text = hiddenFormula.ReplaceAllString(text, "$1'$2")
	}
	visible := trim(text)
	first, _ := utf8.DecodeRuneInString(visible)
	// Text that has an apostrophe of its own gets one too, so that taking one off is always right.
	if strings.ContainsRune("=+-@＝＋－＠#'", first) || (text != "" && text[0] < ' ') || readsAsValue(visible) {
		return "'" + text
	}
	return text
}

func readsAsValue(text string) bool {
	// Up to 11 digits come back as they went in. More are shown rounded, and are saved so.
	if allDigits(text) {
		return len(text) > 11 || (len(text) > 1 && text[0] == '0')
	}
	if !strings.ContainsFunc(text, unicode.IsDigit) {
		return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if !numberWord.MatchString(word) {
			return false
		}
	}
	return true
}
