//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"path/filepath"
	"testing"
	"time"
)

// A pki is a private CA, and a certificate from it for a loopback server and for a client.
type pki struct{ ca, server, client keyPair }

type keyPair struct {
	certFile, keyFile string
	cert              *x509.Certificate
	key               *ecdsa.PrivateKey
}

func newPKI(t *testing.T) *pki {
	t.Helper()
	ca := issue(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "ca"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	return &pki{
		ca: ca,
		server: issue(t, &ca, &x509.Certificate{
			Subject:     pkix.Name{CommonName: "server"},
			IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}),
		client: issue(t, &ca, &x509.Certificate{
			// The group makes the client an administrator of the test's kube-apiserver.
			Subject:     pkix.Name{CommonName: "client", Organization: []string{"system:masters"}},
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		}),
	}
}

// issue makes a key and its certificate. With no signer the key signs itself.
func issue(t *testing.T, signer *keyPair, template *x509.Certificate) keyPair {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	if signer == nil {
		signer = &keyPair{cert: template, key: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	certDER, err := x509.CreateCertificate(rand.Reader, template, signer.cert, key.Public(), signer.key)
	check(t, err)
	cert, err := x509.ParseCertificate(certDER)
	check(t, err)
	keyDER, err := x509.MarshalECPrivateKey(key)
	check(t, err)

	dir := t.TempDir()
	save := func(name, kind string, der []byte) string {
		return writeFile(t, filepath.Join(dir, name), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return keyPair{save("cert.pem", "CERTIFICATE", certDER), save("key.pem", "EC PRIVATE KEY", keyDER), cert, key}
}

// httpClient trusts the CA and shows the client's certificate.
func (p *pki) httpClient() *http.Client {
	roots := x509.NewCertPool()
	roots.AddCert(p.ca.cert)
	return &http.Client{Timeout: patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{
		RootCAs:      roots,
		Certificates: []tls.Certificate{{Certificate: [][]byte{p.client.cert.Raw}, PrivateKey: p.client.key}},
	}}}
}
