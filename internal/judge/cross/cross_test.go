package cross

import (
	"testing"

	"github.com/mcpwitness/mcpwitness/rule"
)

func TestExamples(t *testing.T) {
	if err := rule.Verify(Family().Rules...); err != nil {
		t.Error(err)
	}
}
