package com.acme.units;

public enum Unit { PLAIN, SQUARED }
