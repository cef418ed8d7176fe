// The largest sum of a non-empty run of numbers, for each case.
import java.io.*;
import java.util.StringTokenizer;

public class MaxRun {
  public static void main(String[] args) throws IOException {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    PrintWriter out = new PrintWriter(new BufferedOutputStream(System.out));
    for (int cases = Integer.parseInt(in.readLine().trim()); cases > 0; cases--) {
      in.readLine();
      long best = Long.MIN_VALUE, run = 0;
      for (StringTokenizer row = new StringTokenizer(in.readLine()); row.hasMoreTokens(); ) {
        long x = Long.parseLong(row.nextToken());
        run = Math.max(run + x, x);
        best = Math.max(best, run);
      }
      out.println(best);
    }
    out.flush();
  }
}
