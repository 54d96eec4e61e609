// Package progress tells the user what a run is doing: in plain lines, and on a terminal also in a panel below them.
package progress

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mattn/go-colorable"
	"golang.org/x/term"

	"github.com/foretune/foretune/internal/text"
)

// A Console writes lines for people. It is safe for concurrent use.
//
// The cursor rests on an empty line above the panel. So the panel can always be erased,
// even after the terminal has rewrapped it or echoed a key.
type Console struct {
	size   func() (width, height int) // nil unless it is a terminal
	colour bool

	mu    sync.Mutex
	out   io.Writer
	panel []line
}

// NewConsole returns a console on a file, which may be a terminal.
func NewConsole(file *os.File) *Console {
	fd := int(file.Fd())
	if !term.IsTerminal(fd) || os.Getenv("TERM") == "dumb" {
		return &Console{out: file}
	}
	return &Console{
		out: colorable.NewColorable(file), colour: os.Getenv("NO_COLOR") == "",
		size: func() (int, int) {
			if width, height, err := term.GetSize(fd); err == nil && width > 0 && height > 0 {
				return width, height
			}
			return 80, 24
		},
	}
}

// The terminal's codes.
const (
	// erase clears from the line below, since some terminals save a screen that is cleared from its top.
	erase = "\r\x1b[K\n\x1b[J\x1b[A"
	up    = "\x1b[%dA\r"
	// Without wrapping, a line of wide characters still takes one row.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// A style is a terminal's code for a colour or a weight.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// A line is pieces of text, which may hold anything, each in its style.
type line []span

type span struct {
	style style
	text  string
}

// Printf writes a message, which may have several lines, above the panel.
func (c *Console) Printf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.write(text.Lines(fmt.Sprintf(format, args...))+"\n", c.panel)
}

// Close erases the panel for good. Lines can still be written.
func (c *Console) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.write("", nil)
	c.size = nil
}

// show writes lines above a new panel. On a terminal they are cut to its width.
// The panel is made for the terminal's size, and only if there is one.
func (c *Console) show(panel func(width, height int) []line, lines ...line) {
	c.mu.Lock()
	defer c.mu.Unlock()
	width, rows := 0, []line(nil)
	if c.size != nil {
		var height int
		width, height = c.size()
		rows = panel(width, height)
	}
	var b strings.Builder
	for _, l := range lines {
		b.WriteString(c.format(l, width) + "\n")
	}
	above := b.String()
	if rows != nil && above != "" {
		above = wrapOff + above + wrapOn
	}
	c.write(above, rows)
}

// write replaces the panel, with some text above the new one, in one call so that nothing flickers.
func (c *Console) write(above string, panel []line) {
	var b strings.Builder
	if c.panel != nil {
		b.WriteString(erase)
	}
	b.WriteString(above)
	if c.panel = panel; panel != nil {
		width, _ := c.size()
		b.WriteString(wrapOff)
		for _, l := range panel {
			b.WriteString("\n" + c.format(l, width))
		}
		fmt.Fprintf(&b, wrapOn+up, len(panel))
	}
	_, _ = io.WriteString(c.out, b.String()) // a study goes on when nobody is watching
}

// format cuts a line to a width, unless that is 0.
func (c *Console) format(l line, width int) string {
	var b strings.Builder
	room := cmp.Or(width, math.MaxInt)
	for _, s := range l {
		shown := text.Clip(text.Printable(s.text), room)
		room -= utf8.RuneCountInString(shown)
		if c.colour && s.style != plain && shown != "" {
			shown = "\x1b[" + string(s.style) + "m" + shown + "\x1b[0m"
		}
		b.WriteString(shown)
	}
	return b.String()
}
