package cli

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

// row is a line of a table of settings or flags, with its default if it has one.
var row = regexp.MustCompile("(?m)^\\| `([^`]+)` \\| (?:`([^`]*)` )?\\|")

func TestTheManualListsEveryCommandAndSetting(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	sections := strings.Split(string(page), "\n### `")
	documented := map[string]string{}
	for i, section := range sections {
		command := ""
		if i > 0 {
			command, _, _ = strings.Cut(section, "`")
			documented[command] = ""
			command += " "
		}
		for _, cells := range row.FindAllStringSubmatch(section, -1) {
			documented[command+cells[1]] = cells[2]
		}
	}

	model := kong.Must(&commands{}, grammar()...).Model
	actual := map[string]string{}
	for _, flag := range model.Flags {
		for _, variable := range flag.Envs {
			actual[variable] = flag.Default
		}
	}
	for _, command := range model.Children {
		actual[command.Name] = ""
		for _, flag := range command.Flags {
			actual[command.Name+" --"+flag.Name] = flag.Default
			if len(flag.Envs) > 0 {
				t.Errorf(`%s --%s reads %s; a command's own flag needs env:"-"`, command.Name, flag.Name, flag.Envs)
			}
		}
	}

	for _, name := range slices.Sorted(maps.Keys(actual)) {
		if said, ok := documented[name]; !ok {
			t.Errorf("docs/settings.md lacks %s", name)
		} else if said != actual[name] {
			t.Errorf("docs/settings.md gives %s the default %q, and it is %q", name, said, actual[name])
		}
		delete(documented, name)
	}
	for name := range documented {
		t.Errorf("docs/settings.md has %s, and the program has not", name)
	}

	for _, sample := range []string{"flashsale.env", "flashsale.service", "Dockerfile", "compose.yml"} {
		text, err := os.ReadFile("../../deploy/" + sample)
		if err != nil {
			t.Fatal(err)
		}
		for _, variable := range regexp.MustCompile(`FLASHSALE_\w+`).FindAllString(string(text), -1) {
			if _, ok := actual[variable]; !ok {
				t.Errorf("deploy/%s sets %s, which is no setting", sample, variable)
			}
		}
	}
}
