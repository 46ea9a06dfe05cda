package viewer

import (
	"fmt"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// ports are the ports that one Jaeger listens on. retrospan does not use the gRPC ones, but Jaeger needs them.
type ports struct{ otlp, ui, queryGRPC, collectorGRPC int }

// freePorts returns ports that were free a moment ago.
func freePorts() (ports, error) {
	var free ports
	for _, port := range []*int{&free.otlp, &free.ui, &free.queryGRPC, &free.collectorGRPC} {
		listener, err := net.Listen("tcp", address(0))
		if err != nil {
			return free, fmt.Errorf("no port is free: %w", err)
		}
		// Each port is held open until all are chosen, so that they differ.
		defer func() { _ = listener.Close() }()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return free, nil
}
