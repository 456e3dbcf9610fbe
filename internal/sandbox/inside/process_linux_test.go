package inside

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
)

func TestNoCollectionRunsWhileSuspended(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	var garbage atomic.Pointer[[16 << 10]byte]
	var littering sync.WaitGroup
	defer littering.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for range 4 {
		littering.Go(func() {
			for ; ctx.Err() == nil; runtime.Gosched() {
				garbage.Store(new([16 << 10]byte))
			}
		})
	}
	for round := range 500 {
		var before, after debug.GCStats
		resume := suspendCollection()
		debug.ReadGCStats(&before)
		for range 50 {
			runtime.Gosched()
		}
		debug.ReadGCStats(&after)
		resume()
		if after.NumGC != before.NumGC {
			t.Fatalf("a collection ran in round %d", round)
		}
		for range 20 {
			runtime.Gosched()
		}
	}
}
