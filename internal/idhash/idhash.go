// Package idhash makes the hashes that the database holds in the place of IDs. They are
// keyed, so that one cannot be traced to a person once the ID itself has been erased.
// Every form here is stored, and must never change.
package idhash

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

// length is that of every hash.
const length = 24

// encode uses no leading dash or other sign, so that a hash can be typed as an argument.
func encode(sum []byte) string { return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:15])) }

// Digest is an unkeyed hash, for content that names nobody.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return encode(sum[:])
}

// A Hasher is one deployment's secret key.
type Hasher []byte

// Ref stands for a person's ID, whichever provider or application uses it.
func (h Hasher) Ref(id string) string {
	mac := hmac.New(sha256.New, h)
	mac.Write([]byte(id))
	return encode(mac.Sum(nil))
}

// IDKey stands for a person's ID at one provider. It starts with the ID's Ref.
func (h Hasher) IDKey(provider, id string) string { return h.Ref(id) + ":" + provider }

// RefOf gives the hash at the start of any key made here.
func RefOf(key string) string { return key[:min(len(key), length)] }

// PurchaseKey stands for a provider's ID of a purchase, a transaction or a payment.
func (h Hasher) PurchaseKey(provider, scope, id string) string {
	return h.Ref(strings.Join([]string{"\x00purchase", provider, scope, id}, "\x00"))
}

// ManualID is the ID of the purchase that holds operators' decisions on a subject's entitlement.
// It is a hash because purchases' IDs outlive erasure.
func (h Hasher) ManualID(subject, entitlement string) string {
	return h.Ref(subject + "\x00" + entitlement)
}
