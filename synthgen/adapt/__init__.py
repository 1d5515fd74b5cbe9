"""Between synthetic images and photos: spectra, low-pass filters, CycleGAN and CUT. Only the last two need torch."""
