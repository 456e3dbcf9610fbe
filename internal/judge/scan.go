package judge

import (
	"github.com/mcpwitness/mcpwitness/internal/judge/config"
	"github.com/mcpwitness/mcpwitness/internal/judge/cross"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
)

// Documented returns every built-in family: those of an audit, and then those
// that only a scan has the evidence for.
func Documented() []family.Family {
	return append(Families(Options{}), config.Family(), cross.Family())
}
