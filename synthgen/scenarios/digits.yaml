# De Schipper's data set (2024, section 3.2): 500 images a split, each an MNIST digit on a white trapezoid.
# For photos: --set background.images=FOLDER. For all of MNIST: --set mnist=FOLDER.
kind: digits
count: 1500
background: {kind: images, images: builtin, count: 10}
