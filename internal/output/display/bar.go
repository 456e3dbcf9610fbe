package display

import (
	"fmt"
	"strings"
)

// Bar shows how much of a job is done. With no total, it shows only that it goes on.
func Bar(done, total int64) string {
	const width = 24
	if total <= 0 {
		return "..."
	}
	done = min(done, total)
	return fmt.Sprintf("[%-*s] %3d%%", width, strings.Repeat("=", int(width*done/total)), 100*done/total)
}
