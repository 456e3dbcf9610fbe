//go:build !amd64 || purego

package meaning

func multiply(sums []int32, weights string, in []int16, length, stride int) {
	multiplyPortable(sums, weights, in, length, stride)
}
