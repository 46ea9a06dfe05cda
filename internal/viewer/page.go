package viewer

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

// ServePage serves one HTML page from memory until stop is called. Its address has a part that
// cannot be guessed, so that no other user of this machine, and no web site, can read it.
func ServePage(page []byte) (link string, stop func(), err error) {
	listener, err := net.Listen("tcp", address(0))
	if err != nil {
		return "", nil, fmt.Errorf("cannot serve the page: %w", err)
	}
	path := "/" + strings.ToLower(rand.Text())
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		_, _ = w.Write(page) // a write fails only if the browser has gone
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends only when it is closed
	return "http://" + listener.Addr().String() + path, func() { _ = server.Close() }, nil
}
