package process

import (
	"fmt"
	"strings"
	"testing"
)

func TestGPUsCountWithinThoseGiven(t *testing.T) {
	for _, c := range []struct{ environ, gpus, want string }{
		{"", "0 1,2", "[CUDA_VISIBLE_DEVICES=1,2]"},
		{"CUDA_VISIBLE_DEVICES=6,7", "0 1", "[CUDA_VISIBLE_DEVICES=7]"},
		{"CUDA_VISIBLE_DEVICES=GPU-a,GPU-b,GPU-c", "1 2,0", "[CUDA_VISIBLE_DEVICES=GPU-c,GPU-a]"},
		{"CUDA_VISIBLE_DEVICES=6,7", "7 6", "[CUDA_VISIBLE_DEVICES=6]"},
		{"CUDA_VISIBLE_DEVICES=0,1 HIP_VISIBLE_DEVICES=4,5", "0 1", "[HIP_VISIBLE_DEVICES=5 CUDA_VISIBLE_DEVICES=5]"},
		{"CUDA_VISIBLE_DEVICES=6,7", "2 0", `gpus has "2", but this process was given only 2 GPUs`},
		{"CUDA_VISIBLE_DEVICES=", "0 0", "only 0 GPUs"},
	} {
		if got := fmt.Sprint(gpuVariables(strings.Fields(c.environ), strings.Fields(c.gpus), 1)); !strings.Contains(got, c.want) {
			t.Errorf("with %q, the second of %q gets %s; want %s", c.environ, c.gpus, got, c.want)
		}
	}
}
