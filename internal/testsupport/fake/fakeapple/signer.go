package fakeapple

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"time"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
)

// A Signer is a root, an intermediate and a leaf, shaped like Apple's.
type Signer struct {
	// Root is the DER of the certificate to trust.
	Root   []byte
	key    *ecdsa.PrivateKey
	header string
}

// NewSigner makes a chain that is valid for five years either side of now. If
// given, alter may spoil the certificates before they are issued.
func NewSigner(alter func(root, intermediate, leaf *x509.Certificate)) *Signer {
	// The padding gives the certificates the size of Apple's, so that benchmarks parse as much.
	template := func(name string, padding int, marker ...int) *x509.Certificate {
		return &x509.Certificate{
			Subject:   pkix.Name{CommonName: name},
			NotBefore: time.Now().AddDate(-5, 0, 0), NotAfter: time.Now().AddDate(5, 0, 0),
			BasicConstraintsValid: true, IsCA: true, KeyUsage: x509.KeyUsageCertSign,
			ExtraExtensions: []pkix.Extension{{Id: append(asn1.ObjectIdentifier{1, 2, 840, 113635, 100}, marker...), Value: make([]byte, padding)}},
		}
	}
	root, intermediate, leaf := template("Fake root", 100, 99), template("Fake intermediate", 270, 6, 2, 1), template("Fake leaf", 600, 6, 11, 1)
	leaf.IsCA, leaf.KeyUsage = false, x509.KeyUsageDigitalSignature
	if alter != nil {
		alter(root, intermediate, leaf)
	}
	rootKey, middleKey, leafKey := newKey(elliptic.P384()), newKey(elliptic.P384()), newKey(elliptic.P256())
	chain := [][]byte{
		must(x509.CreateCertificate(rand.Reader, leaf, intermediate, leafKey.Public(), middleKey)),
		must(x509.CreateCertificate(rand.Reader, intermediate, root, middleKey.Public(), rootKey)),
		must(x509.CreateCertificate(rand.Reader, root, root, rootKey.Public(), rootKey)),
	}
	header := fake.JSON(struct {
		Alg string   `json:"alg"`
		X5C [][]byte `json:"x5c"`
	}{"ES256", chain})
	return &Signer{Root: chain[2], key: leafKey, header: base64.RawURLEncoding.EncodeToString(header)}
}

// JWS signs a payload in the compact form.
func (s *Signer) JWS(payload []byte) string {
	input := s.header + "." + base64.RawURLEncoding.EncodeToString(payload)
	digest := sha256.Sum256([]byte(input))
	r, sum, err := ecdsa.Sign(rand.Reader, s.key, digest[:])
	if err != nil {
		panic(err)
	}
	return input + "." + base64.RawURLEncoding.EncodeToString(append(r.FillBytes(make([]byte, 32)), sum.FillBytes(make([]byte, 32))...))
}

func newKey(curve elliptic.Curve) *ecdsa.PrivateKey {
	return must(ecdsa.GenerateKey(curve, rand.Reader))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
