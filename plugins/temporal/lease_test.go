package temporal

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFolderHasOneTrainerAtATime(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "7")
	synctest.Test(t, func(t *testing.T) {
		const checkpoint = 40 * time.Second
		start, evicted := time.Now(), make(chan struct{})
		cutOff := lease(t.Context(), dir, "a", func() { close(evicted) })
		go func() {
			<-evicted
			time.Sleep(checkpoint)
			cutOff()
		}()
		next := lease(t.Context(), dir, "b", func() { t.Error("the new holder was evicted") })
		if waited := time.Since(start); waited < checkpoint || waited > checkpoint+2*beat {
			t.Errorf("the new holder waited %v for one that took %v to leave", waited, checkpoint)
		}
		time.Sleep(time.Minute)
		next()

		if err := os.WriteFile(dir+".worker", []byte("killed"), 0o666); err != nil {
			t.Fatal(err)
		}
		start = time.Now()
		lease(t.Context(), dir, "c", nil)()
		if waited := time.Since(start); waited != 2*beat {
			t.Errorf("a dead holder was given %v", waited)
		}
	})
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
