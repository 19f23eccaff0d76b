package com.acme;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** A team's Java system, which says what grows in a flower bed. */
public class Garden {
    /** For each flower in the CSV, the probability of each of three kinds. */
    public static INDArray classify(File bed) throws IOException {
        List<String> lines = Files.readAllLines(bed.toPath());
        float[][] features = new float[lines.size() - 1][4];
        for (int row = 0; row < features.length; row++) {
            String[] cells = lines.get(row + 1).split(",");
            double centimetres = cells[0].equals("in") ? 2.54 : 1;
            for (int column = 0; column < 4; column++) {
                double size = Double.parseDouble(cells[column + 1]) * centimetres;
                features[row][column] = (float) Math.log1p(size);
            }
        }
        var saved = ModelSerializer.restoreMultiLayerNetworkAndNormalizer(
                Garden.class.getResourceAsStream("/flowers.zip"), false);
        INDArray x = Nd4j.create(features);
        saved.getSecond().transform(new DataSet(x, null));
        return saved.getFirst().output(x);
    }
}
