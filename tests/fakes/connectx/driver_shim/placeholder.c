/* Empty: the shim links against this only to ask for the name libcuda-real.so. */
