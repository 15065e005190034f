package testenv

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Metric returns the sum of the node's samples that have this name and these
// labels, which come in pairs: Metric("orders_total", "outcome", "sold_out").
// Ask for a histogram by its _count, _sum or _bucket. A missing series is 0,
// because a labelled counter appears only once it has counted.
func (n *Node) Metric(name string, labels ...string) float64 {
	n.t.Helper()
	sum, err := n.TryMetric(n.t.Context(), name, labels...)
	return must(n.t, sum, err)
}

// TryMetric is Metric with an error.
func (n *Node) TryMetric(ctx context.Context, name string, labels ...string) (float64, error) {
	page, err := fetch(ctx, n.OpsURL+"/metrics")
	if err != nil {
		return 0, err
	}
	return sumSamples(page, name, labels)
}

func sumSamples(page, name string, labels []string) (float64, error) {
	if len(labels)%2 != 0 {
		return 0, fmt.Errorf("labels %q are not pairs of name and value", labels)
	}
	var sum float64
	for line := range strings.Lines(page) {
		rest, ok := strings.CutPrefix(strings.TrimSpace(line), name)
		if !ok || rest == "" || (rest[0] != '{' && rest[0] != ' ') {
			continue
		}
		gap := strings.LastIndexByte(rest, ' ')
		if gap < 0 || !hasLabels(rest[:gap], labels) {
			continue
		}
		value, err := strconv.ParseFloat(rest[gap+1:], 64)
		if err != nil {
			return 0, fmt.Errorf("sample %q: %w", line, err)
		}
		sum += value
	}
	return sum, nil
}

func hasLabels(set string, labels []string) bool {
	set = "," + strings.TrimPrefix(set, "{")
	for pair := range slices.Chunk(labels, 2) {
		if !strings.Contains(set, ","+pair[0]+"="+strconv.Quote(pair[1])) {
			return false
		}
	}
	return true
}
