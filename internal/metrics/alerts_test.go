package metrics

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

// declared gives each metric's labels. Gathering would leave out those that have not counted yet.
func declared(t *testing.T) map[string][]string {
	CacheBytes("test", func() uint64 { return 0 })
	descriptions := make(chan *prometheus.Desc)
	go func() {
		prometheus.DefaultRegisterer.(*prometheus.Registry).Describe(descriptions)
		close(descriptions)
	}()
	form := regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*)\}\}`)
	labels := map[string][]string{}
	for description := range descriptions {
		parts := form.FindStringSubmatch(description.String())
		if parts == nil {
			t.Fatalf("cannot read %s", description)
		}
		labels[parts[1]] = strings.Split(parts[2], ",")
	}
	return labels
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// promtool cannot tell: a rule on a misspelt metric passes its own tests, and never fires.
func TestAlertsAndTheManualNameRealMetrics(t *testing.T) {
	metrics := declared(t)
	selector, matcher := regexp.MustCompile(`(flashsale_\w+)(?:\{([^}]*)\})?`), regexp.MustCompile(`(\w+)(?:=|!=|=~|!~)"`)
	for _, path := range []string{"deploy/alerts.yml", "docs/deployment.md"} {
		selectors := selector.FindAllStringSubmatch(read(t, path), -1)
		if len(selectors) == 0 {
			t.Errorf("%s names no metric", path)
		}
		for _, named := range selectors {
			labels, ok := metrics[strings.TrimSuffix(named[1], "_bucket")]
			if !ok {
				t.Errorf("%s names %s, which is no metric", path, named[1])
			}
			for _, label := range matcher.FindAllStringSubmatch(named[2], -1) {
				if !slices.Contains(labels, label[1]) {
					t.Errorf("%s gives %s the label %s, and it has %q", path, named[1], label[1], labels)
				}
			}
		}
	}
}

func TestEveryAlertIsTestedAndInTheManual(t *testing.T) {
	alerts := func(path string) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`Flashsale[A-Z]\w+`).FindAllString(read(t, path), -1))))
	}
	want := alerts("deploy/alerts.yml")
	for _, path := range []string{"deploy/alerts_test.yml", "docs/deployment.md"} {
		if got := alerts(path); len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s has the alerts %q, want %q", path, got, want)
		}
	}
}
