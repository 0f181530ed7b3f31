package storage

import (
	"errors"
	"fmt"
)

// Analytics returns the latest analytics result, which is empty if there is none, and how many have been saved.
func (s *Store) Analytics() (result []byte, saved uint64, err error) {
	var b blob
	if _, err := s.getJSON([]byte{keyAnalytics}, &b); err != nil {
		return nil, 0, err
	}
	result, err = s.readBlob(keyAnalyticsPart, b)
	return result, b.Version, err
}

// SaveAnalytics replaces the analytics result, and returns how many have been saved.
func (s *Store) SaveAnalytics(result []byte) (saved uint64, err error) {
	var last blob
	if _, err := s.getJSON([]byte{keyAnalytics}, &last); err != nil && !errors.Is(err, ErrDamaged) {
		return 0, err
	}
	next := last.next(result)
	err = s.writeBlob(keyAnalyticsPart, next, result, func() {})
	if err == nil {
		err = s.putJSON([]byte{keyAnalytics}, next)
	}
	if err != nil {
		return 0, fmt.Errorf("save the analytics: %w", err)
	}
	return next.Version, s.deleteKeys(last.keys(keyAnalyticsPart))
}
