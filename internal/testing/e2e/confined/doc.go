// Package confined tests the way from a review to a server that is held to it, with the built
// binary and the official SDK's client.
package confined
