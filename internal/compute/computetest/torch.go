package computetest

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"

	"msnsweep/internal/need"
)

// Torch runs a Python script that needs PyTorch, with JSON on its standard input and output.
func Torch(t testing.TB, script string, input, output any) {
	t.Helper()
	request, err := json.Marshal(input)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(need.Python(t, "torch", "safetensors"), script)
	command.Stdin, command.Stderr = bytes.NewReader(request), t.Output()
	reply, err := command.Output()
	if err == nil {
		err = json.Unmarshal(reply, output)
	}
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
}
