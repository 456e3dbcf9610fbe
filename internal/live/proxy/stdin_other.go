//go:build !unix

package proxy

import "io"

// Polled returns in as it is: only Unix can wait on an inherited pipe in the poller.
func Polled(in io.Reader) (polled io.Reader, restore func()) { return in, func() {} }
