import com.example.Tickets;
import java.time.LocalDate;
import java.util.Map;

public class Route {
    public static void main(String[] arguments) {
        Tickets.Row typed = new Tickets.Row()
            .opened(LocalDate.of(2025, 11, 3))
            .channel("mail")
            .amount(59.90)
            .subject("I was charged twice, and need a refund");
        System.out.println(Tickets.predict(typed).className);

        // Cells as text, as from a CSV file or a form: with a missing amount, and a channel that training never saw.
        Map<String, String> cells = Map.of(
            "opened", "2025-11-04", "channel", "fax", "amount", "", "subject", "The app crashes after the update");
        Tickets.Prediction found = Tickets.predict(Tickets.Row.of(cells));
        System.out.println(found.className + (found.get(found.className) > 0.9 ? "" : ", but ask a person"));
    }
}
