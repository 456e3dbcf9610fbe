package cli

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/mcpwitness/mcpwitness/internal/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// terminalWidth returns a stream's width, or 0 if it is not a terminal that
// obeys escape codes.
func terminalWidth(stream io.Writer) int {
	file, ok := stream.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return display.Columns
}

func wantsColor(stream io.Writer) bool {
	return os.Getenv("NO_COLOR") == "" && terminalWidth(stream) > 0
}

// progress is one line on a terminal that each step overwrites. Elsewhere it
// writes nothing. It uses no escape code, so it suits NO_COLOR too.
type progress struct {
	stderr io.Writer

	mu    sync.Mutex
	drawn int
}

func (p *progress) show(step string) {
	room := terminalWidth(p.stderr) - 1
	if room <= 0 {
		return
	}
	line := []rune(rule.Visible(step[:min(len(step), 4*room)]))
	for display.Width(string(line)) > room {
		line = line[:len(line)-1]
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.stderr, "\r%*s\r%s", p.drawn, "", string(line))
	p.drawn = display.Width(string(line))
}

func (p *progress) clear() { p.show("") }
