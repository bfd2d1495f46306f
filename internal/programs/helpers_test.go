package programs

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"msnsweep/problems"
)

// TestMain lets the test binary play the users' programs, so that the tests need only Go.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "play" {
		play(os.Args[2])
		return
	}
	os.Exit(m.Run())
}

// play is an objective that sums a point, unless its role says otherwise. It notes
// in its folder each start and each point.
func play(role string) {
	note("starts", strconv.Itoa(os.Getpid()))
	input := bufio.NewScanner(os.Stdin)
	input.Buffer(nil, 1<<24)
	if script, ok := strings.CutPrefix(role, "optimizer:"); ok {
		playOptimizer(script, input)
		return
	}
	switch role {
	case "runner":
		playRunner()
	case "sleeper":
		time.Sleep(time.Minute)
	case "slow after a banner":
		fmt.Println(2)
	}
	for n := 1; input.Scan(); n++ {
		note("points", input.Text())
		sum := 0.0
		for word := range strings.FieldsSeq(input.Text()) {
			x, _ := strconv.ParseFloat(word, 64)
			sum += x
		}
		misbehave(role, n)
		if text, ok := strings.CutPrefix(role, "print:"); ok {
			fmt.Print(text)
		} else {
			fmt.Println(sum)
		}
	}
	fmt.Print(map[string]string{"late surplus": "7\n", "farewell": "bye\n"}[role])
	note("ends", "")
	if role == "lingering" {
		time.Sleep(time.Hour)
	}
}

func misbehave(role string, n int) {
	firstStart := len(noted(".", "starts")) == 1
	switch {
	case role == "crash", role == "crash once" && n == 3 && firstStart:
		fmt.Fprintln(os.Stderr, strings.Repeat("noise ", 1e5), "division by zero")
		os.Exit(3)
	case role == "slow":
		time.Sleep(30 * time.Millisecond)
	case role == "slow after a banner":
		time.Sleep(exitGrace + 10*tick)
	case role == "hang":
		time.Sleep(time.Hour)
	case role == "rendezvous": // answers only if three are at work together
		for len(noted(".", "starts")) < 3 {
			time.Sleep(time.Millisecond)
		}
	case role == "terminated":
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
		time.Sleep(time.Hour)
	case role == "parent" && n == 1:
		_ = exec.Command(os.Args[0], "play", "sleeper").Start()
		for len(noted(".", "starts")) < 2 {
			time.Sleep(time.Millisecond)
		}
	}
}

// playOptimizer prints the lines of its script, between bars, and notes what it reads.
func playOptimizer(script string, input *bufio.Scanner) {
	for line := range strings.SplitSeq(script, "|") {
		if !input.Scan() {
			return
		}
		note("read", input.Text())
		switch line {
		case "exit":
			return
		case "crash":
			fmt.Fprintln(os.Stderr, "singular matrix")
			os.Exit(1)
		}
		fmt.Println(line)
	}
}

// playRunner holds a run whose objective has a child of its own, until it is killed.
func playRunner() {
	_ = os.Remove("starts")
	dir, _ := os.Getwd()
	def, _, _ := Objective("f", tableOf("parent", nil), &Files{Dir: dir})
	p, _ := def.New(problems.Setup{Params: def.Params.Defaults(false)})
	_ = p.Evaluate(context.Background(), []float64{1, 2}, []float64{0})
	fmt.Println("ready")
	time.Sleep(time.Hour)
}

func note(name, line string) {
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		panic(err)
	}
	defer file.Close()
	fmt.Fprintln(file, line)
}

func noted(dir, name string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1]
}

func list(items ...any) []any { return items }

func commandOf(role string) []any {
	self, _ := os.Executable()
	return list(self, "play", role)
}

// tableOf is a sound objective's table with some keys changed, or removed by nil.
func tableOf(role string, changes map[string]any) map[string]any {
	table := map[string]any{"command": commandOf(role), "bounds": list(list(int64(-5), 5.0), list(0.0, 1.0))}
	for key, value := range changes {
		if table[key] = value; value == nil {
			delete(table, key)
		}
	}
	return table
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o777); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting until %s", what)
			return
		}
	}
}

// wantAllGone checks that no program that started in the folder is still running.
func wantAllGone(t *testing.T, dir string) {
	t.Helper()
	for _, text := range noted(dir, "starts") {
		pid, _ := strconv.Atoi(text)
		eventually(t, "process "+text+" ends", func() bool {
			stat, _ := os.ReadFile("/proc/" + text + "/stat")
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}
