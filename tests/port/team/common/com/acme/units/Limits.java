package com.acme.units;

public interface Limits {
    int SCALE = 7;
    double TOP = SCALE * 3 / 2;
}
