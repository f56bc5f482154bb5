package cli

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/placard/placard/internal/parallel"
)

// A printer is the only way to the terminal. It escapes whatever could move the
// cursor, forge a line or reorder text, since much of what it prints is a stranger's.
type printer struct {
	*bufio.Writer
	isTerminal, hasColour bool
	raw                   io.Writer
	// follows is flushed before each line, which is then not buffered.
	follows *printer
	// divert, if set, takes each line as a record.
	divert *slog.Logger
	// redact, if set, hides credentials.
	redact func(string) string
}

func newPrinter(w io.Writer) *printer {
	file, isFile := w.(*os.File)
	p := &printer{Writer: bufio.NewWriterSize(w, 64<<10), raw: w, isTerminal: isFile && term.IsTerminal(int(file.Fd()))}
	p.hasColour = p.isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return p
}

// bar returns a progress bar, which is drawn only on a terminal.
func (p *printer) bar(total int64, what string, more ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(more,
		progressbar.OptionSetWriter(p.raw), progressbar.OptionSetVisibility(p.isTerminal), progressbar.OptionSetDescription(what),
		progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond))...)
}

// A colour is an ANSI code.
type colour string

const (
	green  colour = "32"
	yellow colour = "33"
	red    colour = "31"
	dim    colour = "2"
)

// line prints one line.
func (p *printer) line(format string, args ...any) { p.labelled("", "", format, args...) }

// labelled prints one line that starts with a word in colour.
func (p *printer) labelled(c colour, label, format string, args ...any) {
	if p.divert != nil {
		level := map[colour]slog.Level{yellow: slog.LevelWarn, red: slog.LevelError}[c]
		p.divert.Log(context.Background(), level, label+fmt.Sprintf(format, args...))
		return
	}
	if p.follows != nil {
		_ = p.follows.Flush() // its error is kept for the last flush
		defer func() { _ = p.Flush() }()
	}
	if label = escape(label, ""); p.hasColour && c != "" {
		label = "\x1b[" + string(c) + "m" + label + "\x1b[0m"
	}
	_, _ = p.WriteString(label + strings.TrimRight(escape(p.hide(fmt.Sprintf(format, args...)), ""), " ") + "\n")
}

func (p *printer) hide(text string) string {
	if p.redact == nil {
		return text
	}
	return p.redact(text)
}

// clip hides credentials first, since a part of one would no longer be known.
func (p *printer) clip(text string, most int) string { return clip(p.hide(text), most) }

// text prints what a tool or an agent answered, with its own lines and tabs.
func (p *printer) text(text string) {
	_, _ = p.WriteString(escape(strings.TrimSuffix(strings.ReplaceAll(p.hide(text), "\r\n", "\n"), "\n"), "\n\t") + "\n")
}

// each prints n items in order, and formats them on every core.
func (p *printer) each(n int, format func(out *printer, i int)) {
	const perPage = 256
	pages := make([]bytes.Buffer, runtime.GOMAXPROCS(0))
	for first := 0; first < n; first += perPage * len(pages) {
		parallel.Each(len(pages), len(pages), func(page int) {
			out := &printer{Writer: bufio.NewWriter(&pages[page]), hasColour: p.hasColour}
			for i := first + page*perPage; i < min(n, first+(page+1)*perPage); i++ {
				format(out, i)
			}
			_ = out.Flush() // it writes to memory
		})
		for i := range pages {
			_, _ = pages[i].WriteTo(p) // the error is kept for the last flush
			pages[i].Reset()
		}
	}
}

// block prints text whose line breaks are our own.
func (p *printer) block(text string) {
	for line := range strings.Lines(text) {
		p.line("%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  "))
	}
}

var jsonStyle = json.JoinOptions(jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))

// json prints one value. Escaping leaves its meaning unchanged.
func (p *printer) json(value any) error {
	data, err := json.Marshal(value, jsonStyle)
	_, _ = fmt.Fprintln(escaper{p.Writer}, p.hide(string(data)))
	return err
}

// An escaper is handed whole tokens, so it never sees half a character.
type escaper struct{ io.Writer }

func (e escaper) Write(data []byte) (int, error) {
	// The encoder has dealt with all below a space.
	if !slices.ContainsFunc(data, func(c byte) bool { return c > '~' }) {
		return e.Writer.Write(data)
	}
	_, err := io.WriteString(e.Writer, escape(string(data), "\n"))
	return len(data), err
}

// escape writes control and invisible characters as JSON does, apart from those in keep.
func escape(text, keep string) string {
	isUnsafe := func(r rune) bool {
		if r >= ' ' && r <= '~' || strings.ContainsRune(keep, r) {
			return false
		}
		// The two joiners are part of Persian spelling and of emoji.
		return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !unicode.Is(unicode.Join_Control, r)
	}
	if isPrintableASCII(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if !isUnsafe(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// clip shortens a stranger's text, so that it cannot wrap and pass for further lines.
func clip(text string, most int) string {
	if len(text) <= most || utf8.RuneCountInString(text) <= most {
		return text
	}
	return fmt.Sprintf("%.*s…", most-1, text)
}
