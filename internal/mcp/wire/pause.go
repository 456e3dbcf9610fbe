package wire

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// ErrAskedToWait means that a request was not sent, because the server had asked
// for a pause that outlasts the request's time limit.
var ErrAskedToWait = fmt.Errorf("%w: the server asked, with Retry-After, for a longer pause than there was time for", ErrUndelivered)

// pause holds back every request to a server that has sent Retry-After.
type pause struct{ until atomic.Pointer[time.Time] }

func (p *pause) begin(length time.Duration) { p.until.Store(new(time.Now().Add(length))) }

func (p *pause) wait(ctx context.Context) error {
	until := p.until.Load()
	if until == nil || time.Until(*until) <= 0 {
		return nil
	}
	if deadline, bounded := ctx.Deadline(); bounded && deadline.Before(*until) {
		return ErrAskedToWait
	}
	return sleep(ctx, time.Until(*until))
}
