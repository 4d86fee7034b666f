package web

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

// newTLSConfig returns the configuration for a certificate, and the host names in the certificate. The configuration is
// nil if both paths are empty.
func newTLSConfig(certFile, keyFile string) (config *tls.Config, hosts []string, err error) {
	if certFile == "" && keyFile == "" {
		return nil, nil, nil
	}
	if certFile == "" || keyFile == "" {
		return nil, nil, errors.New("HTTPS needs both --tls-cert and --tls-key")
	}
	first, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, nil, fmt.Errorf("--tls-cert and --tls-key must be a certificate and its key, as PEM files: %w", err)
	}
	var latest atomic.Pointer[tls.Certificate]
	latest.Store(&first)
	// The files are read for each connection, so that a renewed certificate needs no restart.
	get := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if renewed, err := tls.LoadX509KeyPair(certFile, keyFile); err == nil { // A renewal may be half done.
			latest.Store(&renewed)
		}
		return latest.Load(), nil
	}
	isWildcard := func(name string) bool { return strings.Contains(name, "*") }
	hosts = slices.DeleteFunc(slices.Clone(first.Leaf.DNSNames), isWildcard)
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: get}, hosts, nil
}
