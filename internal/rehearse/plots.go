package rehearse

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"image/color"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// colours are Okabe and Ito's, which the colour-blind can tell apart.
var colours = []color.RGBA{{0, 114, 178, 255}, {0, 158, 115, 255}, {213, 94, 0, 255}, {204, 121, 167, 255}}

type figure struct {
	Caption string
	Image   template.URL
}

type series struct {
	name   string
	points plotter.XYs
}

// Figures draws the report's plots.
func (r *report) Figures() ([]figure, error) {
	var stock series
	for _, level := range r.record.stock {
		stock.points = append(stock.points, plotter.XY{X: level.at.Seconds(), Y: float64(level.units)})
	}
	var rates, latencies []series
	for _, k := range r.Kinds {
		rates = append(rates, series{k.Name, ratesOf(k.requests, r.record.rush)})
		curve := series{name: k.Name}
		for percent := 0.0; percent <= 100; percent += 0.5 {
			curve.points = append(curve.points, plotter.XY{X: percent, Y: k.Percentile(percent)})
		}
		latencies = append(latencies, curve)
	}

	var figures []figure
	for _, chart := range []struct {
		caption, x, y string
		lines         []series
	}{
		{"Stock, as the buyers saw it", "seconds since the opening", "units", []series{stock}},
		{"Answers a second in the rush", "seconds since the opening", "answers a second", rates},
		{"Latency in the rush", "percentile", "milliseconds", latencies},
	} {
		image, err := draw(chart.x, chart.y, chart.lines)
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{chart.caption, image})
	}
	return figures, nil
}

// ratesOf counts the answers in equal steps of a span. Orders commit in batches, so a short step would show only noise.
func ratesOf(requests []request, span time.Duration) plotter.XYs {
	points := make(plotter.XYs, min(max(span/(100*time.Millisecond), 2), 50))
	step := span.Seconds() / float64(len(points))
	for i := range points {
		points[i].X = (float64(i) + 0.5) * step
	}
	for _, r := range requests {
		points[min(int(r.ended.Seconds()/step), len(points)-1)].Y += 1 / step
	}
	return points
}

func draw(x, y string, lines []series) (template.URL, error) {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = x, y
	p.Legend.Top, p.Legend.Left, p.Legend.XOffs, p.Legend.Padding = true, true, vg.Points(8), vg.Points(3)
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{225}, color.Gray{225}
	p.Add(grid)
	for i, s := range lines {
		line, err := plotter.NewLine(s.points)
		if err != nil {
			return "", err
		}
		line.Color, line.Width, line.Dashes = colours[i], vg.Points(1.5), plotutil.Dashes(i)
		p.Add(line)
		if s.name != "" {
			p.Legend.Add(s.name, line)
		}
	}
	p.X.Min, p.Y.Min = 0, 0
	if len(lines) > 1 {
		p.Y.Max *= 1.4 // Room for the legend.
	}
	canvas, err := p.WriterTo(vg.Points(600), vg.Points(260), "svg")
	if err != nil {
		return "", err
	}
	var svg bytes.Buffer
	_, err = canvas.WriteTo(&svg)
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes())), err //nolint:gosec // It is base64 behind a fixed prefix.
}
