package app

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"msnsweep/internal/results/plots"
	"msnsweep/internal/results/report"
)

var smallRun = strings.Fields("run --algorithms de --problems easom --seeds 2 --max-steps 3 --device cpu")

// usersFiles writes files that are a day old, and returns the check that they are still as they were.
func usersFiles(t *testing.T, contents map[string]string) (expectUntouched func()) {
	yesterday := time.Now().Add(-24 * time.Hour)
	for path, content := range contents {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, yesterday, yesterday); err != nil {
			t.Fatal(err)
		}
	}
	return func() {
		t.Helper()
		for path, want := range contents {
			if got, err := os.ReadFile(path); string(got) != want {
				t.Errorf("%s now holds %.40q: %v", path, got, err)
			}
		}
	}
}

func TestASweepInTheUsersFolderLeavesTheirFiles(t *testing.T) {
	inEmptyFolder(t)
	files := map[string]string{"report.txt": "Results of my own\n", "report.html": "<!DOCTYPE html>\n<title>Results"}
	for _, path := range strings.Fields(`logs/a.log bin/tool work/notes weights/a.safetensors runs/a.txt plans/a.txt
		runs/draft.unfinished checkpoints/epoch-3.checkpoint manifests/a.json failures/a.json running/a.json`) {
		files[path] = `{"mine": 1}`
	}
	expectUntouched := usersFiles(t, files)
	succeed(t, append(smallRun, "-o.")...)
	if _, said := succeed(t, "plan", "."); !strings.Contains(said, "report.txt exists and is not") {
		t.Errorf("plan says %s", said)
	}
	succeed(t, "run", ".", "--seeds", "3", "-j1")
	succeed(t, "compact", ".")
	succeed(t, "status", ".")
	expectUntouched()
	if table, _ := os.ReadFile("report.csv"); !strings.Contains(string(table), ",2,3,") {
		t.Errorf("our own report is not of the 3 runs: %s", table)
	}
}

func TestAFolderWhoseFilesAreInTheWayIsRefused(t *testing.T) {
	for _, path := range []string{"sweep.json", "traces", "runs/mine.parquet", "traces/mine.parquet"} {
		inEmptyFolder(t)
		expectUntouched := usersFiles(t, map[string]string{path: `{"rate": 0.1}`})
		status, _, said := call("", append(smallRun, "-o", ".")...)
		if left, _ := os.ReadDir("."); status != 2 || !strings.Contains(said, path) || len(left) != 1 {
			t.Errorf("with %s: status %d, the folder holds %v: %s", path, status, left, said)
		}
		expectUntouched()
	}
}

func TestOutputsReplaceOnlyEarlierOutputs(t *testing.T) {
	inEmptyFolder(t)
	succeed(t, append(smallRun, "-o", "o")...)
	var photo bytes.Buffer
	if err := png.Encode(&photo, image.NewGray(image.Rect(0, 0, 9, 9))); err != nil {
		t.Fatal(err)
	}
	expectUntouched := usersFiles(t, map[string]string{
		"mine.toml": "seeds = 3\n", "data.csv": "algorithm,time\n", "paper.tex": `\documentclass[a4paper]{article}`,
		"search.png": photo.String(), "mine/ecdf-easom.svg": "<svg/>",
	})
	for _, line := range []string{
		"report o -o mine.toml", "report o -o paper.tex", "report o -o o/sweep.json", "report o --plots mine",
		"export o --format ioh -o data.csv", "picture o",
	} {
		status, _, said := call("", strings.Fields(line)...)
		if status != 2 || !strings.Contains(said, "left as it is") {
			t.Errorf("%s: status %d: %s", line, status, said)
		}
	}
	expectUntouched()

	usersFiles(t, map[string]string{"ours": ""}) // as mktemp leaves it
	for _, format := range report.Formats {
		succeed(t, "report", "o", "--format", format, "-o", "ours")
	}
	for range 2 {
		succeed(t, "export", "o", "--format", "ioh", "-o", "ours")
		succeed(t, "report", "o", "--plots", "figures", "-o", os.DevNull)
		for _, format := range plots.Formats {
			succeed(t, "picture", "o", "--steps", "1", "-o", "ours."+format)
		}
	}
}
