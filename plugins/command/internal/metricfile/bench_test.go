//go:build linux

package metricfile

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

// BenchmarkMillionValues follows a file while it grows to a million values, in a hundred looks. It reports the
// CPU time of the following, and the peak memory of the whole process. Summary best has the most to remember.
func BenchmarkMillionValues(b *testing.B) {
	const values, looks = 1_000_000, 100
	usage := func() (seconds, megabytes float64) {
		var u syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u)
		return float64(u.Utime.Nano()+u.Stime.Nano()) / 1e9, float64(u.Maxrss) / 1e3
	}
	for name, format := range formats {
		b.Run(name, func(b *testing.B) {
			cpu := 0.0
			for b.Loop() {
				f, table := newFolder(b, b.TempDir()), series.New(series.Options{Loss: "loss", Summary: "best"})
				f.write(name, format.header, os.O_APPEND)
				for look := range looks {
					var rows strings.Builder
					for i := range values / looks {
						step := look*values/looks + i + 1
						rows.WriteString(format.row(step, 1/float32(step)))
					}
					f.write(name, rows.String(), os.O_APPEND)
					before, _ := usage()
					if err := f.Poll(table.Add, look == looks-1); err != nil {
						b.Fatal(err)
					}
					after, _ := usage()
					cpu += after - before
				}
				if result, err := table.Close(true); err != nil || result.Loss != float64(1/float32(values)) {
					b.Fatal(fmt.Sprint(result.Loss, err))
				}
			}
			_, peak := usage()
			b.ReportMetric(cpu/float64(b.N), "CPU-s/op")
			b.ReportMetric(peak, "MB-peak")
		})
	}
}
