package anchor

import (
	"maps"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// limiter gives each address an allowance, and remembers a bounded number of them.
type limiter struct {
	perMinute int

	mu      sync.Mutex
	clients map[netip.Prefix]*rate.Limiter
	swept   time.Time
}

const mostClients = 10_000

func newLimiter(perMinute int) *limiter {
	return &limiter{perMinute: perMinute, clients: map[netip.Prefix]*rate.Limiter{}}
}

// admit returns how long the client must wait, or 0 if it need not.
func (l *limiter) admit(remote string, now time.Time) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.swept) > time.Minute {
		l.swept = now
		maps.DeleteFunc(l.clients, func(_ netip.Prefix, allowance *rate.Limiter) bool {
			return allowance.TokensAt(now) >= float64(l.perMinute)
		})
	}
	client := clientOf(remote)
	if l.clients[client] == nil && len(l.clients) >= mostClients {
		client = netip.Prefix{} // all newcomers share one allowance
	}
	if l.clients[client] == nil {
		l.clients[client] = rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
	}
	if l.clients[client].AllowN(now, 1) {
		return 0
	}
	return max(time.Minute/time.Duration(l.perMinute), 1)
}

// clientOf counts an IPv6 network as one client, since one machine has all of it.
func clientOf(remote string) netip.Prefix {
	parsed, _ := netip.ParseAddrPort(remote) // what has no address shares the zero prefix
	address := parsed.Addr().Unmap()
	client, _ := address.Prefix(min(address.BitLen(), 64))
	return client
}
