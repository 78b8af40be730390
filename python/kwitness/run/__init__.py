"""The side of `kwitness run` that lives in the watched program. engine/tools/run is the other."""
