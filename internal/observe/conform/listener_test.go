package conform

import "testing"

func TestListensEverywhere(t *testing.T) {
	const sockets = `  sl  local_address rem_address   st
   0: 0100007F:0BB8 00000000:0000 0A
   1: 00000000:0BB9 00000000:0000 0A
   2: 00000000000000000000000000000000:0BBA 00000000000000000000000000000000:0000 0A
   3: 00000000000000000000000001000000:0BBB 00000000000000000000000000000000:0000 0A
   4: 00000000:0BBC 00000000:0000 07
`
	for port, want := range map[int]bool{3000: false, 3001: true, 3002: true, 3003: false, 3004: false, 3005: false} {
		if listensEverywhere(sockets, port) != want {
			t.Errorf("port %d: want %t", port, want)
		}
	}
}
