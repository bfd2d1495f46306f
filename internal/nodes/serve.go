package nodes

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
)

// A Service has methods that net/rpc can call. Close ends whatever they have started.
type Service interface{ Close() }

// Serve is the node's side of Start. It answers calls until the input or ctx ends, and the service's context with it.
func Serve(
	ctx context.Context, input io.Reader, output io.WriteCloser,
	open func(ctx context.Context, briefing []byte) (Service, error),
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := bufio.NewReader(input)
	briefing, err := lines.ReadBytes('\n')
	if err != nil {
		return fmt.Errorf("reading what to do: %w", err)
	}
	service, err := open(ctx, briefing)
	if err != nil {
		return err
	}
	defer service.Close()
	defer cancel()
	server := rpc.NewServer()
	if err := errors.Join(server.RegisterName("Service", service), server.RegisterName("Node", pinged{})); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(output, readyLine); err != nil {
		return err
	}
	go server.ServeCodec(jsonrpc.NewServerCodec(stream{endingReader{lines, cancel}, output}))
	<-ctx.Done()
	return nil
}

type pinged struct{}

// Ping shows that the node is alive.
func (pinged) Ping(int, *int) error { return nil }

// An endingReader tells of its end at once. The server itself would first wait for the calls under way.
type endingReader struct {
	io.Reader
	ended func()
}

func (r endingReader) Read(data []byte) (int, error) {
	n, err := r.Reader.Read(data)
	if err != nil {
		r.ended()
	}
	return n, err
}
