"""Every loss and method with one small network, on frozen features of CIFAR-10."""
