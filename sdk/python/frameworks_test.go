//go:build frameworks && unix

package python_test

import "testing"

func TestFrameworkCallbacks(t *testing.T) {
	callbacks(t, "lightning", "transformers", "keras", "devices")
}
