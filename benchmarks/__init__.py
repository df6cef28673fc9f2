"""Measurements that take too long for tests. docs/results.md holds their figures."""
