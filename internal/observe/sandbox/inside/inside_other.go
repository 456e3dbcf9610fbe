//go:build !linux

package inside

import "errors"

// Run fails: the observer runs only on Linux, in a container if need be.
func Run() error { return errors.New("the observer runs only on Linux") }
