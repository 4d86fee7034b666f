package lock

import (
	"context"
	"errors"
	"os"
	"testing"
)

func TestDirAllowsOneHolder(t *testing.T) {
	dir := Dir(t.TempDir())
	release, err := dir.Try(RunName("a"))
	if release == nil || err != nil {
		t.Fatalf("a free lock was not taken: %v", err)
	}
	if second, err := dir.Try(RunName("a")); second != nil || err != nil {
		t.Errorf("a held lock was taken again, or failed: %v", err)
	}
	if !dir.IsRunning("a") || dir.IsRunning("b") {
		t.Error("IsRunning does not match the held locks")
	}
	release()
	if files, _ := os.ReadDir(string(dir)); dir.IsRunning("a") || len(files) != 0 {
		t.Errorf("after the release, the directory holds %v", files)
	}
}

func TestWait(t *testing.T) {
	dir := Dir(t.TempDir())
	release, _ := dir.Try("a")
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Wait(canceled, dir, "a"); !errors.Is(err, context.Canceled) {
		t.Errorf("Wait with a canceled context = %v", err)
	}
	go release()
	second, err := Wait(t.Context(), dir, "a")
	if err != nil {
		t.Fatal(err)
	}
	second()
}
