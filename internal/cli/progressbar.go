package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// progressBar shows on a terminal how far a command has come, once it has run for long enough to wonder.
type progressBar struct {
	// next is the earliest time to draw. It is zero without a terminal.
	next  time.Time
	stage string
	bar   *progressbar.ProgressBar
}

func newProgressBar() *progressBar {
	if !isTerminal(os.Stderr) {
		return &progressBar{}
	}
	return &progressBar{next: time.Now().Add(500 * time.Millisecond)}
}

// show takes a total of -1 if that is not known.
func (p *progressBar) show(stage string, done, total int) {
	if p.next.IsZero() || time.Now().Before(p.next) {
		return
	}
	if p.next = time.Now().Add(100 * time.Millisecond); stage != p.stage {
		p.clear()
		options := []progressbar.Option{
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(stage),
			progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0),
		}
		if total < 0 {
			options = append(options, progressbar.OptionShowCount(), progressbar.OptionShowTotalBytes(false))
		}
		p.stage, p.bar = stage, progressbar.NewOptions(total, options...)
	}
	_ = p.bar.Set(done) // A bar that cannot be drawn is no reason to stop.
}

func (p *progressBar) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	p.stage, p.bar = "", nil
}

// around gives a writer that takes the bar away first.
func (p *progressBar) around(out io.Writer) io.Writer { return clearingWriter{p, out} }

type clearingWriter struct {
	bar *progressBar
	out io.Writer
}

func (w clearingWriter) Write(text []byte) (int, error) {
	w.bar.clear()
	return w.out.Write(text)
}
