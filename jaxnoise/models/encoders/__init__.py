"""Pretrained networks for images and text: their layers, their files and their tokenizers."""
